"""The sequentially allocated split-merge move, for any family of clusters.

Gibbs moves one point at a time, so it crosses from one cluster to two only through very
improbable states. This Metropolis-Hastings move proposes the whole jump at once.
"""

import math

import numpy as np

from bnp_tutorial.compiled import compiled
from bnp_tutorial.families.family import Clusters
from bnp_tutorial.inference.partition import Partition, put_in, take_out
from bnp_tutorial.processes.finite_mixture import PartitionPrior

N_TRIAL_CLUSTERS = 2  # `clusters` needs this many rows beyond the partition's capacity


@compiled
def split_or_merge(
    X: np.ndarray,
    partition: Partition,
    clusters: Clusters,
    prior: PartitionPrior,
    scratch: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Pick two points. Propose to split their cluster if they share one, or else to merge theirs.

    `scratch` is an integer array of shape (2, n).
    """
    n_members = pick_members(partition, scratch[0], rng)
    if n_members == 0:
        return
    members, sides = scratch[0, :n_members], scratch[1, :n_members]
    log_u = math.log(rng.random())
    if partition.labels[members[0]] == partition.labels[members[1]]:
        _try_split(members, sides, log_u, X, partition, clusters, prior, rng)
    else:
        _try_merge(members, sides, log_u, X, partition, clusters, prior, rng)


@compiled
def _try_split(
    members: np.ndarray,
    sides: np.ndarray,
    log_u: float,
    X: np.ndarray,
    partition: Partition,
    clusters: Clusters,
    prior: PartitionPrior,
    rng: np.random.Generator,
) -> None:
    whole, trial, K = partition.labels[members[0]], len(partition.sizes), partition.n_clusters()
    sides[:] = -1
    log_proposal, n_right = allocate(members, sides, X, clusters, trial, prior, rng)
    log_gain = (
        prior.log_split_odds(len(members) - n_right, n_right, K)
        + clusters.log_marginal(trial)
        + clusters.log_marginal(trial + 1)
        - clusters.log_marginal(whole)
    )
    if log_u < log_gain - log_proposal + log_picking_odds(len(members) - n_right, n_right, K):
        smaller = int(2 * n_right <= len(members))
        move_side(members, sides, smaller, partition.options[K], X, partition, clusters)


@compiled
def _try_merge(
    members: np.ndarray,
    sides: np.ndarray,
    log_u: float,
    X: np.ndarray,
    partition: Partition,
    clusters: Clusters,
    prior: PartitionPrior,
    rng: np.random.Generator,
) -> None:
    left, right = partition.labels[members[0]], partition.labels[members[1]]
    n_left, n_right, trial = partition.sizes[left], partition.sizes[right], len(partition.sizes)
    clusters.clear(trial)
    for m, point in enumerate(members):
        clusters.add(trial, X[point])
        sides[m] = partition.labels[point] == right
    log_gain = (
        clusters.log_marginal(trial)
        - clusters.log_marginal(left)
        - clusters.log_marginal(right)
        - prior.log_split_odds(n_left, n_right, partition.n_clusters() - 1)
        - log_picking_odds(n_left, n_right, partition.n_clusters() - 1)
    )
    # The way back has probability at most 1, so most merges fail before it is worked out.
    if log_u < log_gain:
        log_way_back, _ = allocate(members, sides, X, clusters, trial, prior, rng)
        if log_u < log_gain + log_way_back:
            smaller, larger = (1, left) if n_right <= n_left else (0, right)
            move_side(members, sides, smaller, larger, X, partition, clusters)


@compiled
def allocate(
    members: np.ndarray,
    sides: np.ndarray,
    X: np.ndarray,
    clusters: Clusters,
    trial: int,
    prior: PartitionPrior,
    rng: np.random.Generator,
) -> tuple[float, int]:
    """Deal the members into clusters `trial` (side 0) and `trial + 1`, as the restaurant would.

    The first two members found the two sides. A side of -1 is drawn; others are followed.
    Returns the log probability of the deal and the number of points on side 1.
    """
    for side in range(2):
        sides[side] = side
        clusters.clear(trial + side)
        clusters.add(trial + side, X[members[side]])
    log_probability, n_right = 0.0, 1
    for m in range(2, len(members)):
        x = X[members[m]]
        log_odds = math.log(prior.join_weight(n_right) / prior.join_weight(m - n_right))
        log_odds += clusters.log_predictive(trial + 1, x) - clusters.log_predictive(trial, x)
        against = math.exp(-abs(log_odds))  # the odds against the likelier side
        likelier = int(log_odds > 0)
        if sides[m] < 0:
            sides[m] = likelier if rng.random() * (1 + against) < 1 else 1 - likelier
        log_probability -= math.log(1 + against) + (sides[m] != likelier) * abs(log_odds)
        clusters.add(trial + sides[m], x)
        n_right += sides[m]
    return log_probability, n_right


@compiled
def pick_members(partition: Partition, members: np.ndarray, rng: np.random.Generator) -> int:
    """List two random points, then the rest of their clusters in random order. Return how many.

    A fair coin says whether they come from one cluster or from two. Every cluster is as likely as
    any other, so that small ones get their turn. Where there are no such two points, return 0.
    """
    labels, sizes, K = partition.labels, partition.sizes, partition.n_clusters()
    a = b = int(rng.random() * K)
    if rng.random() < 0.5:
        b = (a + 1 + int(rng.random() * (K - 1))) % K
        if a == b:
            return 0
    left, right = partition.options[a], partition.options[b]
    if left == right and sizes[left] == 1:
        return 0
    # The two founders, by their places among their clusters' points.
    i, j = int(rng.random() * sizes[left]), int(rng.random() * (sizes[right] - (a == b)))
    j += a == b and j >= i
    count = 2
    for point in range(len(labels)):
        in_left, in_right = labels[point] == left, labels[point] == right
        if in_left or in_right:
            if in_left and i == 0:
                members[0] = point
            elif in_right and j == 0:
                members[1] = point
            else:
                place = 2 + int(rng.random() * (count - 1))
                members[count] = members[place]
                members[place], count = point, count + 1
            i, j = i - in_left, j - in_right
    return count


@compiled
def log_picking_odds(n_left: int, n_right: int, K: int) -> float:
    """The chance of picking two founders when apart, over that when in one of K clusters."""
    n = n_left + n_right
    return math.log(n * (n - 1) / ((K + 1) * n_left * n_right))


@compiled
def move_side(
    members: np.ndarray,
    sides: np.ndarray,
    side: int,
    k: int,
    X: np.ndarray,
    partition: Partition,
    clusters: Clusters,
) -> None:
    """Move the members on one side to cluster k."""
    for m, point in enumerate(members):
        if sides[m] == side:
            take_out(point, X, partition, clusters)
            put_in(point, k, X, partition, clusters)
