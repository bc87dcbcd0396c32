"""Clusters of yes-or-no answers."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnp_tutorial.arguments import as_array
from bnp_tutorial.compiled import compiled_methods
from bnp_tutorial.families.family import Family, Parameters, per_column
from bnp_tutorial.processes.dirichlet import sample_log_dirichlet
from bnp_tutorial.processes.restaurant import log_rising


@dataclass(frozen=True, eq=False)
class BetaBernoulli(Family):
    """theta ~ Beta(a, b) and x ~ Bernoulli(theta), each column on its own.

    `a` goes with the ones and `b` with the zeros. Each is a float or an array (D,).

    Examples
    --------
    >>> np.exp(BetaBernoulli(a=1, b=1).posterior([1, 1, 0]).log_predictive(1))
    array([0.6])
    """

    a: Any = 1.0
    b: Any = 1.0

    def __post_init__(self) -> None:
        self._set(a=as_array("a", self.a, positive=True), b=as_array("b", self.b, positive=True))

    @property
    def n_features(self) -> int:
        return max(self.a.size, self.b.size)

    def for_data(self, X: np.ndarray) -> "BetaBernoulli":
        for i, d in np.argwhere((X != 0) & (X != 1))[:1]:
            raise ValueError(f"BetaBernoulli needs 0 or 1, but row {i}, column {d} is {X[i, d]}")
        D = X.shape[1]
        return BetaBernoulli(per_column("a", self.a, D), per_column("b", self.b, D))

    def updated(self, X: np.ndarray) -> "BetaBernoulli":
        ones = X.sum(axis=0)
        return BetaBernoulli(self.a + ones, self.b + (len(X) - ones))

    def empty_clusters(self, capacity: int, max_size: int) -> "BernoulliClusters":
        ones = np.zeros((capacity, self.n_features))
        return BernoulliClusters(self.a, self.b, np.zeros(capacity), ones)

    def sample_points(self, parameters: Parameters, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(1, np.exp(parameters[0])).astype(float)

    def log_likelihood(self, X: np.ndarray, parameters: Parameters) -> np.ndarray:
        return parameters[0] @ X.T + parameters[1] @ (1 - X.T)


@compiled_methods
class BernoulliClusters(NamedTuple):
    a: np.ndarray  # (D,)
    b: np.ndarray  # (D,)
    size: np.ndarray  # (K,)
    ones: np.ndarray  # (K, D)

    def log_density(self, k: int, x: np.ndarray, left_out: int) -> float:
        """Laplace's rule, with `left_out` copies of x taken from the cluster first."""
        n, result = self.size[k] - left_out, 0.0
        for d in range(len(x)):
            ones = self.ones[k, d] - left_out * x[d]
            agreeing = self.a[d] + ones if x[d] else self.b[d] + (n - ones)
            result += math.log(agreeing / (self.a[d] + self.b[d] + n))
        return result

    def log_predictive(self, k: int, x: np.ndarray) -> float:
        return self.log_density(k, x, 0)

    def log_predictive_without(self, k: int, x: np.ndarray) -> float:
        return self.log_density(k, x, 1)

    def log_marginal(self, k: int) -> float:
        n, result = self.size[k], 0.0
        for d in range(len(self.a)):
            a, b, ones = self.a[d], self.b[d], self.ones[k, d]
            result += log_rising(a, ones) + log_rising(b, n - ones) - log_rising(a + b, n)
        return result

    def add(self, k: int, x: np.ndarray) -> None:
        self.tally(k, x, 1)

    def remove(self, k: int, x: np.ndarray) -> bool:
        self.tally(k, x, -1)
        return True

    def tally(self, k: int, x: np.ndarray, count: int) -> None:
        self.size[k] += count
        for d in range(len(x)):
            self.ones[k, d] += count * x[d]

    def clear(self, k: int) -> None:
        self.size[k] = 0.0
        self.ones[k] = 0.0

    def sample_parameters(self, ids: np.ndarray, rng: np.random.Generator) -> Parameters:
        """log theta and log(1 - theta), each of shape (m, D)."""
        ones, zeros = self.ones[ids], self.size[ids, None] - self.ones[ids]
        logs = sample_log_dirichlet(np.stack([self.a + ones, self.b + zeros], axis=-1), None, rng)
        return logs[..., 0], logs[..., 1]
