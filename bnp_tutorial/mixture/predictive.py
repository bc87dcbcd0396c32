"""What draws of the partition say about new points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnp_tutorial.compiled import kernel
from bnp_tutorial.families.family import Clusters, Family, log_predictives
from bnp_tutorial.inference.chains import spread_out
from bnp_tutorial.inference.partition import Partition, arrange, empty_partition
from bnp_tutorial.processes.dirichlet import sample_dirichlet
from bnp_tutorial.processes.restaurant import Restaurant
from bnp_tutorial.processes.sticks import break_sticks

_BAND_DRAWS = 1000
_UNSEEN_CLUSTERS = 30  # in a draw of G; the mass beyond them keeps its mean, the prior predictive


class DensityBand(NamedTuple):
    """The posterior mean of the density at each point, and a pointwise credible interval."""

    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True, eq=False)
class Predictive:
    X: np.ndarray  # (n, D): the data that were clustered
    base: Family
    draws: np.ndarray  # (S, n): labels 0..K-1
    alphas: np.ndarray  # (S,)
    discount: float

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """log p(x | X) for each point: the restaurant's mixture, averaged over the draws."""
        largest, total = np.full(len(points), -1e300), np.zeros(len(points))
        for partition, clusters, prior in self._states(len(self.draws)):
            shares = _seating_weights(partition, prior) / (len(self.X) + prior.alpha)
            _add_mixture(points, shares, clusters, largest, total)
        return largest + np.log(total / len(self.draws))

    def band(self, points: np.ndarray, level: float, rng: np.random.Generator) -> DensityBand:
        densities = np.array([*self._density_draws(points, rng)])
        lower, upper = np.quantile(densities, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return DensityBand(np.exp(self.log_density(points)), lower, upper)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        per_draw = np.bincount(rng.integers(len(self.draws), size=size), minlength=len(self.draws))
        points = []
        for count, (partition, clusters, prior) in zip(per_draw, self._states(len(self.draws))):
            if count:
                weights = _seating_weights(partition, prior)
                ids = rng.choice(len(weights), count, p=weights / weights.sum())
                points.append(self.base.sample_points(clusters.sample_parameters(ids, rng), rng))
        return rng.permutation(np.concatenate(points))

    def _density_draws(self, points: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Densities under draws of G itself. The predictives of the partitions vary too little."""
        prior_density = np.exp(log_predictives(self.base.empty_clusters(1, 0), 1, points)[:, 0])
        repeats = max(_BAND_DRAWS // len(self.draws), 1)
        for partition, clusters, prior in self._states(_BAND_DRAWS):
            K = partition.n_clusters()
            ids = np.minimum(np.arange(K + _UNSEEN_CLUSTERS), K)  # cluster K is empty
            for shares in sample_dirichlet(_seating_weights(partition, prior), repeats, rng):
                unseen = break_sticks(
                    prior.open_weight(K), _UNSEEN_CLUSTERS, discount=self.discount, random_state=rng
                )
                weights = np.concatenate([shares[:K], shares[K] * unseen.weights])
                log_likelihood = self.base.log_likelihood(
                    points, clusters.sample_parameters(ids, rng)
                )
                yield weights @ np.exp(log_likelihood) + shares[K] * unseen.leftover * prior_density

    def _states(self, at_most: int) -> Iterator[tuple[Partition, Clusters, Restaurant]]:
        n, capacity = len(self.X), int(self.draws.max()) + 2
        partition, clusters = empty_partition(n, capacity), self.base.empty_clusters(capacity, n)
        for s in spread_out(len(self.draws), at_most):
            arrange(self.draws[s].astype(np.int64), self.X, partition, clusters)
            yield partition, clusters, Restaurant(float(self.alphas[s]), self.discount)


def _seating_weights(partition: Partition, prior: Restaurant) -> np.ndarray:
    K = partition.n_clusters()
    return np.array([*map(prior.join_weight, partition.sizes[:K]), prior.open_weight(K)])


@kernel
def _add_mixture(
    points: np.ndarray,
    shares: np.ndarray,
    clusters: Clusters,
    largest: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add one draw's density to a running sum, kept as total * exp(largest) against underflow."""
    for k, share in enumerate(shares):
        for i in range(len(points)):
            log_p = clusters.log_predictive(k, points[i])
            if log_p > largest[i]:
                total[i], largest[i] = total[i] * math.exp(largest[i] - log_p), log_p
            total[i] += share * math.exp(log_p - largest[i])
