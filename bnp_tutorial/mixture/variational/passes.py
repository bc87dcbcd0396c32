"""One pass over the rows, a block at a time, so that nothing of size n x K is ever held.

Inside a block the rows run along the last axis, where the processor handles several at once.
Everything is measured from each component's own mean, so distant clusters lose no digits.
"""

import math
from typing import NamedTuple

import numpy as np

from bnp_tutorial.compiled import compiled, kernel
from bnp_tutorial.families.normal_inverse_wishart import outer
from bnp_tutorial.mixture.normal_wishart import ROUNDING, Statistics
from bnp_tutorial.mixture.variational.arithmetic import add_products, multiply, quick_exp, total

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
        lower = np.tril(self.seconds.reshape(K, -1, B, B))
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
    log_rho, centred, white = np.empty((K, m)), np.empty((D, m)), np.empty((2, m))
    for k in range(K):
        log_rho[k] = scores.offsets[k]
        for d in range(D):
            mean = scores.means[k, d]
            for i in range(m):
                centred[d, i] = columns[d, i] - mean
        d = 0
        while d < D:
            end = d + min(2, B - d % B)
            multiply(scores.roots[k, d:end], centred[d - d % B : end], white)
            for j in range(end - d):
                for i in range(m):
                    log_rho[k, i] -= 0.5 * white[j, i] * white[j, i]
            d = end
    return log_rho


@compiled
def _normalise(r: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> float:
    """Turn log rho (K, m) into weighted responsibilities, and return their entropy."""
    (K, m), largest, sums, surprise = r.shape, scratch[0], scratch[1], scratch[2]
    largest[:], sums[:], surprise[:] = -math.inf, 0.0, 0.0
    for k in range(K):
        for i in range(m):
            largest[i] = max(largest[i], r[k, i])
    for k in range(K):
        for i in range(m):
            gap = max(r[k, i] - largest[i], LOG_NEGLIGIBLE)
            r[k, i] = rho = quick_exp(gap) * (gap > LOG_NEGLIGIBLE)
            sums[i] += rho
            surprise[i] -= rho * gap
    entropy = 0.0
    for i in range(m):
        entropy += weights[i] * (math.log(sums[i]) + surprise[i] / sums[i])
        sums[i] = weights[i] / sums[i]
    for k in range(K):
        for i in range(m):
            r[k, i] *= sums[i]
    return entropy


@kernel
def _add_block(columns: np.ndarray, r: np.ndarray, centres: np.ndarray, moments: Moments) -> None:
    """Add a block's share of the moments, visiting only the rows that a component holds."""
    (K, D, B), m = moments.seconds.shape, columns.shape[1]
    held, shares = np.empty(m, np.uint32), np.empty(m)
    centred, weighted = np.empty((D, m)), np.empty((2, m))
    for k in range(K):
        count = 0
        for i in range(m):
            held[count], shares[count] = i, r[k, i]
            count += r[k, i] > 0
        if count == 0:
            continue
        moments.counts[k] += total(shares[:count])
        for d in range(D):
            centre = centres[k, d]
            for j in range(count):
                centred[d, j] = columns[d, held[j]] - centre
        d = 0
        while d < D:
            end = d + min(2, B - d % B)
            for row in range(end - d):
                for j in range(count):
                    weighted[row, j] = shares[j] * centred[d + row, j]
                moments.firsts[k, d + row] += total(weighted[row, :count])
            add_products(weighted, centred[d - d % B : end], count, moments.seconds[k, d:end])
            d = end
