"""One pass over the rows, a block at a time, so that nothing of size n x K is ever held.

Inside a block the rows run along the last axis, where the processor handles several at once.
Everything is measured from each component's own mean, so distant clusters lose no digits.
"""

import math
from typing import NamedTuple

import numpy as np

from bnp_tutorial.compiled import compiled, kernel, vectorised
from bnp_tutorial.families.normal_inverse_wishart import outer
from bnp_tutorial.mixture.normal_wishart import ROUNDING, Statistics

BLOCK = 512
LOG_NEGLIGIBLE = -30.0  # responsibilities below exp(-30), about 1e-13, count as 0


class Scores(NamedTuple):
    """log rho_k(x) = offset_k - |root_k (x - mean_k)|^2 / 2."""

    offsets: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    roots: np.ndarray  # (K, D, B): row d covers the columns of d's group, up to d


class Moments(NamedTuple):
    """Weighted sums over rows, about fixed centres. Those of separate blocks of rows add."""

    counts: np.ndarray  # (K,)
    firsts: np.ndarray  # (K, D)
    seconds: np.ndarray  # (K, D, B): lower triangles

    @staticmethod
    def zeros(K: int, D: int, B: int) -> "Moments":
        return Moments(np.zeros(K), np.zeros((K, D)), np.zeros((K, D, B)))

    def statistics(self, centres: np.ndarray) -> Statistics:
        K, _, B = self.seconds.shape
        lower = self.seconds.reshape(K, -1, B, B)
        seconds = (lower + lower.swapaxes(2, 3)) * (1 - (1 - ROUNDING) / 2 * np.eye(B))
        shifts = (self.firsts / np.maximum(self.counts, 1e-300)[:, None]).reshape(K, -1, B)
        scatters = seconds - outer(self.firsts.reshape(K, -1, B), shifts)
        return Statistics(self.counts, centres.reshape(K, -1, B) + shifts, scatters)


def collect(X: np.ndarray, weights: np.ndarray, scores: Scores) -> tuple[Statistics, float]:
    """An E-step: the statistics of its responsibilities, and their entropy."""
    moments = Moments.zeros(*scores.roots.shape)
    entropy = sum(_collect(X[rows], weights[rows], scores, moments) for rows in _chunks(X, scores))
    return moments.statistics(scores.means), entropy


def collect_given(
    X: np.ndarray, weights: np.ndarray, memberships: np.ndarray, K: int, B: int
) -> Statistics:
    """The statistics of given labels (n,) or responsibilities (n, K)."""
    centres = np.zeros((K, X.shape[1]))
    for _ in range(2):  # the first round finds the means, to take the second moments about
        moments = Moments.zeros(K, X.shape[1], B)
        for start in range(0, len(X), BLOCK):
            rows = slice(start, start + BLOCK)
            given = memberships[rows]
            r = given.T if given.ndim == 2 else given == np.arange(K)[:, None]
            _add_block(X[rows].T.copy(), np.ascontiguousarray(r * weights[rows]), centres, moments)
        statistics = moments.statistics(centres)
        centres = statistics.means.reshape(K, -1)
    return statistics


def log_scores(X: np.ndarray, scores: Scores) -> np.ndarray:
    """log rho, shape (n, K)."""
    blocks = [_score_block(X[i : i + BLOCK].T.copy(), scores).T for i in range(0, len(X), BLOCK)]
    return np.concatenate(blocks)


def assign(X: np.ndarray, scores: Scores) -> np.ndarray:
    """The most responsible component of each row, shape (n,)."""
    step = 16 * BLOCK
    return np.concatenate(
        [log_scores(X[i : i + step], scores).argmax(axis=1) for i in range(0, len(X), step)]
    )


def _chunks(X: np.ndarray, scores: Scores) -> list[slice]:
    """Runs of whole blocks, short enough that Ctrl-C is soon heard."""
    step = BLOCK * max(2_000_000 // scores.roots.size, 1)
    return [slice(start, start + step) for start in range(0, len(X), step)]


@kernel
def _collect(X: np.ndarray, weights: np.ndarray, scores: Scores, moments: Moments) -> float:
    entropy, block = 0.0, BLOCK if X.shape[1] < 16 else BLOCK // 2  # wide rows fill the cache
    for start in range(0, len(X), block):
        columns = np.ascontiguousarray(X[start : start + block].T)
        r = _score_block(columns, scores)
        entropy += _normalise(r, weights[start : start + block], np.empty((3, r.shape[1])))
        _add_block(columns, r, scores.means, moments)
    return entropy


@kernel
def _score_block(columns: np.ndarray, scores: Scores) -> np.ndarray:
    (K, D, B), m = scores.roots.shape, columns.shape[1]
    log_rho, centred, white = np.empty((K, m)), np.empty((D, m)), np.empty(m)
    for k in range(K):
        log_rho[k] = scores.offsets[k]
        for d in range(D):
            mean = scores.means[k, d]
            for i in range(m):
                centred[d, i] = columns[d, i] - mean
            _combine(scores.roots[k, d], centred[d - d % B : d + 1], white)
            for i in range(m):
                log_rho[k, i] -= 0.5 * white[i] * white[i]
    return log_rho


@vectorised
def _combine(factors: np.ndarray, rows: np.ndarray, result: np.ndarray) -> None:
    """result = factors @ rows. Four rows at a time halves the trips to memory."""
    first = len(rows) % 4
    result[:] = 0.0
    for d in range(first):
        factor = factors[d]
        for i in range(len(result)):
            result[i] += factor * rows[d, i]
    for d in range(first, len(rows), 4):
        a, b, c, e = factors[d], factors[d + 1], factors[d + 2], factors[d + 3]
        w, x, y, z = rows[d], rows[d + 1], rows[d + 2], rows[d + 3]
        for i in range(len(result)):
            result[i] += a * w[i] + b * x[i] + c * y[i] + e * z[i]


@compiled
def _normalise(r: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> float:
    """Turn log rho (K, m) into weighted responsibilities, and return their entropy."""
    (K, m), largest, total, surprise = r.shape, scratch[0], scratch[1], scratch[2]
    largest[:], total[:], surprise[:] = -math.inf, 0.0, 0.0
    for k in range(K):
        for i in range(m):
            largest[i] = max(largest[i], r[k, i])
    for k in range(K):
        for i in range(m):
            gap = max(r[k, i] - largest[i], LOG_NEGLIGIBLE)
            r[k, i] = rho = _exp(gap) * (gap > LOG_NEGLIGIBLE)
            total[i] += rho
            surprise[i] -= rho * gap
    entropy = 0.0
    for i in range(m):
        entropy += weights[i] * (math.log(total[i]) + surprise[i] / total[i])
        total[i] = weights[i] / total[i]
    for k in range(K):
        for i in range(m):
            r[k, i] *= total[i]
    return entropy


@vectorised
def _exp(x: float) -> float:
    """exp(x / 256) ** 256, good to 1e-13 on [-30, 0]. `math.exp` would take most of a pass."""
    result = 1.0
    for order in range(9, 0, -1):
        result = 1 + result * x * (1 / (256 * order))
    for _ in range(8):
        result *= result
    return result


@kernel
def _add_block(columns: np.ndarray, r: np.ndarray, centres: np.ndarray, moments: Moments) -> None:
    """Add a block's share of the moments, visiting only the rows that a component holds."""
    (K, D, B), m = moments.seconds.shape, columns.shape[1]
    held, shares = np.empty(m, np.uint32), np.empty(m)
    centred, weighted = np.empty((D, m)), np.empty(m)
    for k in range(K):
        count = 0
        for i in range(m):
            held[count], shares[count] = i, r[k, i]
            count += r[k, i] > 0
        if count == 0:
            continue
        moments.counts[k] += _sum(shares[:count])
        for d in range(D):
            centre = centres[k, d]
            for j in range(count):
                centred[d, j] = columns[d, held[j]] - centre
            for j in range(count):
                weighted[j] = shares[j] * centred[d, j]
            moments.firsts[k, d] += _sum(weighted[:count])
            _project(centred[d - d % B : d + 1], weighted[:count], moments.seconds[k, d])


@vectorised
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@vectorised
def _project(rows: np.ndarray, vector: np.ndarray, result: np.ndarray) -> None:
    """result += rows @ vector, again four rows at a time."""
    first = len(rows) % 4
    for d in range(first):
        total = 0.0
        for i in range(len(vector)):
            total += rows[d, i] * vector[i]
        result[d] += total
    for d in range(first, len(rows), 4):
        a = b = c = e = 0.0
        w, x, y, z = rows[d], rows[d + 1], rows[d + 2], rows[d + 3]
        for i in range(len(vector)):
            v = vector[i]
            a, b, c, e = a + v * w[i], b + v * x[i], c + v * y[i], e + v * z[i]
        for offset, total in enumerate((a, b, c, e)):
            result[d + offset] += total
