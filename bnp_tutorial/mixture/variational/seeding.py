"""First guesses: labels to start a fit from, and ways to split one component."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from sklearn.cluster import kmeans_plusplus

from bnp_tutorial.mixture.hyperprior import hyperprior_for
from bnp_tutorial.mixture.normal_wishart import NormalWishart, Statistics
from bnp_tutorial.mixture.variational.loop import Problem, pursue, settled, start

DOUBT = 10.0  # an estimated change in the bound that is smaller than this could go either way
_SAMPLED_ROWS = 5000
_WILDEST_ROWS = 20
_LLOYD_STEPS = 8
_PURSUITS, _PURSUIT_STEPS = 6, 12
_NORMAL_LOG_COSH = 0.3746  # E[log cosh x] for a standard normal x
_FAR = 100  # standard deviations: to k-means, anything further is as good as this far


class Split(NamedTuple):
    gain: float  # on the component's own rows
    parts: Statistics


def k_means_labels(problem: Problem, K: int, rng: np.random.Generator) -> np.ndarray:
    if K == 1:
        return np.zeros(len(problem.X), dtype=int)
    Z = _standardised(problem, problem.X)
    rows = _some_rows(Z, max(_SAMPLED_ROWS, 50 * K), rng)
    return vq(Z, _k_means(Z[rows], problem.row_weights[rows], K, rng))[0]


def best_split(
    problem: Problem, rows: np.ndarray, base: NormalWishart, rng: np.random.Generator
) -> Split | None:
    """Cluster one component's rows on their own, from several starts."""
    if len(rows) < 2:
        return None
    rows = rows[_some_rows(_standardised(problem, problem.X[rows]), _SAMPLED_ROWS, rng)]
    local = replace(problem, X=problem.X[rows], row_weights=problem.row_weights[rows])
    # These rows alone may be too few to learn the full psi0 that all the data support.
    prior = problem.hyperprior
    simpler = hyperprior_for(prior.given, prior.scale, prior.B, local.row_weights.sum())
    if simpler.diagonal != prior.diagonal:
        split = _split_all(replace(local, hyperprior=simpler), base, rng)
        if split and split.gain > DOUBT:
            return split
    return _split_all(local, base, rng)


def _split_all(problem: Problem, base: NormalWishart, rng: np.random.Generator) -> Split | None:
    weights = problem.row_weights
    whole = settled(problem, start(problem, np.zeros(len(weights), dtype=int), 1))
    # So few rows are a poor guide to what all the data will say, so any split of them is tried.
    best, best_gain = None, -np.inf if problem.hyperprior.diagonal else -DOUBT
    for points, K in _views(problem, whole.components, base, rng):
        labels = vq(points, _k_means(points, weights, K, rng))[0]
        target = whole.elbo + max(best_gain, 0) + DOUBT
        trial = pursue(problem, settled(problem, start(problem, labels, labels.max() + 1)), target)
        alive = np.flatnonzero(trial.statistics.counts > weights.min() / 2)
        if len(alive) > 1 and trial.elbo - whole.elbo > best_gain:
            best_gain = trial.elbo - whole.elbo
            best = Split(best_gain, trial.statistics.take(alive))
        if best_gain > DOUBT + 0.1 * weights.sum():
            break
    return best


def _views(
    problem: Problem, own: NormalWishart, typical: NormalWishart, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, int]]:
    """The rows as k-means should see them, and how many parts it should look for."""
    Z = _standardised(problem, problem.X)
    yield Z, 2
    yield Z, 4
    # Long, thin clusters that lie side by side differ in a direction where the spread is small.
    yield _whitened(problem.X, typical), 3
    line = _least_normal_projection(_whitened(problem.X, own), rng)
    yield line, 2
    yield line, 6


def _least_normal_projection(white: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Projection pursuit: the rows along the direction in which they least resemble one Gaussian.

    It follows FastICA's fixed-point rule for tanh, from several directions at once.
    """
    kurtosis = (white.T * np.einsum("nd,nd->n", white, white)) @ white
    starts = np.linalg.eigh(kurtosis)[1][:, [0, -1]]
    directions = np.column_stack([starts, rng.standard_normal((len(kurtosis), _PURSUITS))])
    for _ in range(_PURSUIT_STEPS):
        directions /= np.linalg.norm(directions, axis=0) + 1e-300
        lines = white @ directions
        slopes = np.tanh(lines)
        directions = white.T @ slopes - directions * (1 - slopes**2).sum(axis=0)
    contrast = (np.logaddexp(lines, -lines) - np.log(2)).mean(axis=0) - _NORMAL_LOG_COSH
    return lines[:, [np.argmax(np.abs(contrast))]]


def _k_means(Z: np.ndarray, weights: np.ndarray, K: int, rng: np.random.Generator) -> np.ndarray:
    """Rough centres. scikit-learn's `KMeans` would spend longer on its threads than on these."""
    seed = rng.integers(2**31)
    seeds, _ = kmeans_plusplus(Z, min(K, len(Z)), sample_weight=weights, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty clusters
        return kmeans2(Z, seeds, iter=_LLOYD_STEPS, minit="matrix", check_finite=False)[0]


def _whitened(X: np.ndarray, q: NormalWishart) -> np.ndarray:
    white = q.whitened(X) * np.sqrt(q.nu)
    return white.swapaxes(0, 1).reshape(X.shape)


def _standardised(problem: Problem, X: np.ndarray) -> np.ndarray:
    centre, spread, _ = problem.hyperprior.scale
    return np.clip((X - centre) / spread, -_FAR, _FAR)


def _some_rows(Z: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """A random sample of row numbers, which never misses the most outlying rows."""
    if len(Z) <= size:
        return np.arange(len(Z))
    priority, offsets = rng.random(len(Z)), Z - Z.mean(axis=0)
    distances = np.einsum("nd,nd->n", offsets, offsets)
    priority[np.argpartition(-distances, _WILDEST_ROWS)[:_WILDEST_ROWS]] = -1
    return np.sort(np.argpartition(priority, size)[:size])
