"""Gaussian clusters whose spread is known, so that only their means are learned."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnp_tutorial.arguments import as_array
from bnp_tutorial.compiled import compiled_methods
from bnp_tutorial.families.family import Family, Parameters, per_column
from bnp_tutorial.families.scale import column_scale

_LARGEST_SAFE_TERM = 1e8  # subtracting more from a log marginal would cost it half its digits


@dataclass(frozen=True, eq=False)
class NormalKnownVariance(Family):
    """mean ~ N(prior_mean, prior_sd^2) and x ~ N(mean, sd^2), each column on its own.

    Each parameter is a float or an array (D,). A model derives `prior_mean` and `prior_sd`
    from the scale of its data when they are None.

    Examples
    --------
    >>> NormalKnownVariance(sd=1, prior_mean=0, prior_sd=1).posterior([3, 3]).prior_mean
    array([2.])
    """

    sd: Any
    prior_mean: Any = None
    prior_sd: Any = None

    def __post_init__(self) -> None:
        self._set(sd=as_array("sd", self.sd, positive=True))
        if self.prior_mean is not None:
            self._set(prior_mean=as_array("prior_mean", self.prior_mean))
        if self.prior_sd is not None:
            self._set(prior_sd=as_array("prior_sd", self.prior_sd, positive=True))

    @property
    def n_features(self) -> int:
        return max(np.size(self.sd), np.size(self.prior_mean), np.size(self.prior_sd))

    def for_data(self, X: np.ndarray) -> "NormalKnownVariance":
        D, mean, spread = X.shape[1], self.prior_mean, self.prior_sd
        if mean is None or spread is None:
            centre, scale, _ = column_scale(X)
            mean, spread = centre if mean is None else mean, scale if spread is None else spread
        return NormalKnownVariance(
            per_column("sd", self.sd, D),
            per_column("prior_mean", mean, D),
            per_column("prior_sd", spread, D),
        )

    def updated(self, X: np.ndarray) -> "NormalKnownVariance":
        precision = 1 / self.prior_sd**2 + len(X) / self.sd**2
        mean = self.prior_mean + (X - self.prior_mean).sum(axis=0) / self.sd**2 / precision
        return NormalKnownVariance(self.sd, mean, precision**-0.5)

    def empty_clusters(self, capacity: int, max_size: int) -> "KnownVarianceClusters":
        return KnownVarianceClusters(
            self.prior_mean,
            kappa0=(self.sd / self.prior_sd) ** 2,
            variance=self.sd**2,
            size=np.zeros(capacity),
            total=np.zeros((capacity, self.n_features)),
            log_evidence=np.zeros(capacity),
        )

    def sample_points(self, parameters: Parameters, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(parameters[0], self.sd)

    def log_likelihood(self, X: np.ndarray, parameters: Parameters) -> np.ndarray:
        z = (X - parameters[0][:, None]) / self.sd
        return -(z**2 + np.log(2 * np.pi * self.sd**2)).sum(axis=-1) / 2


@compiled_methods
class KnownVarianceClusters(NamedTuple):
    prior_mean: np.ndarray  # (D,)
    kappa0: np.ndarray  # (D,): the prior's worth in points
    variance: np.ndarray  # (D,)
    size: np.ndarray  # (K,)
    total: np.ndarray  # (K, D): the sum of x - prior_mean
    log_evidence: np.ndarray  # (K,): the sum of the members' successive log predictives

    def log_density(self, k: int, x: np.ndarray, left_out: int) -> float:
        """The normal predictive, with `left_out` copies of x taken from the cluster first."""
        result = 0.0
        for d in range(len(x)):
            offset = x[d] - self.prior_mean[d]
            kappa = self.kappa0[d] + (self.size[k] - left_out)
            error = offset - (self.total[k, d] - left_out * offset) / kappa
            variance = self.variance[d] * (1 + 1 / kappa)
            result -= (error**2 / variance + math.log(2 * math.pi * variance)) / 2
        return result

    def log_predictive(self, k: int, x: np.ndarray) -> float:
        return self.log_density(k, x, 0)

    def log_predictive_without(self, k: int, x: np.ndarray) -> float:
        result = self.log_density(k, x, 1)
        return result if result > -_LARGEST_SAFE_TERM else math.nan

    def log_marginal(self, k: int) -> float:
        return self.log_evidence[k]

    def add(self, k: int, x: np.ndarray) -> None:
        self.log_evidence[k] += self.log_predictive(k, x)
        self.tally(k, x, 1)

    def remove(self, k: int, x: np.ndarray) -> bool:
        self.log_evidence[k] -= self.log_predictive_without(k, x)
        self.tally(k, x, -1)
        return not math.isnan(self.log_evidence[k])

    def tally(self, k: int, x: np.ndarray, count: int) -> None:
        self.size[k] += count
        for d in range(len(x)):
            self.total[k, d] += count * (x[d] - self.prior_mean[d])

    def clear(self, k: int) -> None:
        self.size[k] = self.log_evidence[k] = 0.0
        self.total[k] = 0.0

    def sample_parameters(self, ids: np.ndarray, rng: np.random.Generator) -> Parameters:
        """The clusters' means, shape (m, D)."""
        kappa = self.kappa0 + self.size[ids, None]
        centre = self.prior_mean + self.total[ids] / kappa
        return (rng.normal(centre, np.sqrt(self.variance / kappa)),)
