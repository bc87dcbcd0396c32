"""One Markov chain for a Dirichlet process mixture."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnp_tutorial.arguments import MAX_VALUES, refuse_above
from bnp_tutorial.compiled import kernel
from bnp_tutorial.families.family import Clusters, Family
from bnp_tutorial.inference.chains import Batch
from bnp_tutorial.inference.concentration import log_alpha_prior, resample_alpha
from bnp_tutorial.inference.gibbs import log_joint, reassign, sweep, weigh_options
from bnp_tutorial.inference.partition import UNSEATED, Partition, arrange, empty_partition
from bnp_tutorial.inference.split_merge import N_TRIAL_CLUSTERS, split_or_merge
from bnp_tutorial.processes.restaurant import Restaurant

MAX_CLUSTERS = 4096
_FIRST_CAPACITY = 16
_WORK_PER_BATCH = 500_000_000  # arithmetic steps: about a tenth of a second


class Model(NamedTuple):
    X: np.ndarray
    base: Family
    prior: Restaurant  # where alpha is learned, its starting value
    learn_alpha: bool
    split_merge: bool


class GibbsState(NamedTuple):
    """The chain after a sweep. A cluster keeps its id in `labels` for as long as it lives."""

    sweep: int
    labels: np.ndarray
    alpha: float
    log_joint: float

    @property
    def n_clusters(self) -> int:
        return len(np.unique(self.labels))


class Reassignment(NamedTuple):
    """One Gibbs update. The last of the `options` is a new cluster."""

    point: int
    labels: np.ndarray  # before the update
    options: np.ndarray
    probabilities: np.ndarray
    chosen: int


class MixtureChain:
    """Starts from the given labels, or else by seating the points in a random order."""

    def __init__(self, model: Model, labels: np.ndarray | None, rng: np.random.Generator) -> None:
        self.model, self.prior, self.rng = model, model.prior, rng
        n = len(model.X)
        self.labels = np.full(n, UNSEATED) if labels is None else labels
        self._make_room(max(_FIRST_CAPACITY, int(self.labels.max()) + 2))
        if labels is None:
            self._run(1, rng.permutation(n), gibbs_only=True)

    def advance(self, at_most: int) -> Batch:
        return self._run(at_most, np.arange(len(self.model.X)))

    def states(self, n_sweeps: int) -> Iterator[GibbsState]:
        """The state now, and after each of so many sweeps."""
        self._arrange()
        log_p = log_joint(self.partition, self.clusters, self.prior)
        log_p += self.model.learn_alpha * log_alpha_prior(self.prior.alpha)
        for done in range(n_sweeps + 1):
            if done:
                log_p = self.advance(1).trace["log_joint"][0]
            yield GibbsState(done, self.labels.copy(), self.prior.alpha, float(log_p))

    def reassign(self, point: int) -> Reassignment:
        """Update one point, running the sampler's own functions as plain Python."""
        self._arrange()
        weights = np.zeros(len(self.partition.options))
        state = (point, self.model.X, self.partition, self.clusters, self.prior, weights)
        total = weigh_options(*state)
        options = self.partition.options[: self.partition.n_clusters() + 1].copy()
        reassign(*state, self.rng)
        before, self.labels = self.labels.copy(), self.partition.labels.copy()
        if self.partition.is_full():
            self._make_room(2 * len(self.partition.sizes))
        probabilities = weights[: len(options)] / total
        return Reassignment(point, before, options, probabilities, int(self.labels[point]))

    def _run(self, at_most: int, order: np.ndarray, gibbs_only: bool = False) -> Batch:
        X, _, _, learn_alpha, split_merge = self.model
        moves = (learn_alpha and not gibbs_only, split_merge and not gibbs_only)
        random_state = self.rng.bit_generator.state
        while True:
            capacity = len(self.partition.sizes)
            work = len(X) * capacity * (X.shape[1] ** 2 + 40)
            n_sweeps = min(at_most, max(_WORK_PER_BATCH // work, 1))
            records, draws = np.empty((3, n_sweeps)), np.empty((n_sweeps, len(X)), np.int32)
            # Building the clusters afresh also washes out the rounding errors of many updates.
            self._arrange()
            state = (X, self.partition, self.clusters, self.prior)
            if run_sweeps(order, *state, *moves, records, draws, self.rng):
                break
            # Replay the same random numbers, so that the room given has no effect on the chain.
            self.rng.bit_generator.state = random_state
            self._make_room(2 * capacity)
        log_joints, n_clusters, alphas = records
        if not math.isfinite(log_joints.sum()):
            raise ValueError("the data are too far from base, in units of its scale, to compute")
        self.labels = self.partition.labels.copy()
        self.prior = Restaurant(alphas[-1], self.prior.discount)
        trace = {"log_joint": log_joints, "n_clusters": n_clusters.astype(np.int64)}
        return Batch(trace | ({"alpha": alphas} if learn_alpha else {}), draws)

    def _arrange(self) -> None:
        arrange(self.labels, self.model.X, self.partition, self.clusters)

    def _make_room(self, capacity: int) -> None:
        n, D = self.model.X.shape
        advice = ". Lower alpha, or give base a scale that suits the data"
        refuse_above(MAX_CLUSTERS, capacity // 2 + 1, "clusters or more", advice)
        refuse_above(5 * MAX_VALUES, capacity * D**2, f"numbers for {D} columns")
        self.partition = empty_partition(n, capacity)
        self.clusters = self.model.base.empty_clusters(capacity + N_TRIAL_CLUSTERS, n)


@kernel
def run_sweeps(
    order: np.ndarray,
    X: np.ndarray,
    partition: Partition,
    clusters: Clusters,
    prior: Restaurant,
    learn_alpha: bool,
    split_merge: bool,
    records: np.ndarray,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> bool:
    """Fill one row of `draws` a sweep. False says that there was no room for another cluster."""
    weights, scratch = np.empty(len(partition.options)), np.empty((2, len(X)), np.int64)
    for t in range(len(draws)):
        if split_merge:
            split_or_merge(X, partition, clusters, prior, scratch, rng)
        if partition.is_full() or not sweep(order, X, partition, clusters, prior, weights, rng):
            return False
        if learn_alpha:
            prior = resample_alpha(prior, len(X), partition.n_clusters(), rng)
        log_hyperprior = learn_alpha * log_alpha_prior(prior.alpha)
        records[0, t] = log_joint(partition, clusters, prior) + log_hyperprior
        records[1, t] = partition.n_clusters()
        records[2, t] = prior.alpha
        for i in range(len(X)):
            draws[t, i] = partition.labels[i]
    return True
