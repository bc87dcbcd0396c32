"""The relational model

Our whole `fit` divided by its sweeps, against one Gibbs sweep of the Python package hirm 0.1.3, on
noisy cubes of 4 × 4 × 4 blocks. Precision on the real tables depends on which cells are held out.
"""

import itertools
import random
import time
import warnings
from collections.abc import Iterator

import numpy as np
from hirm import IRM
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import header, in_new_process, peak_megabytes, row, seconds
from benchmarks.relational_trials import held_out_precision, is_recovered, sparse_blocks
from bnp_tutorial import InfiniteRelationalModel, datasets

OUR_SWEEPS, PEER_SWEEPS, SPARSE_SWEEPS, N_CUBES, N_SPLITS = 2000, 3, 60, 20, 3


def run() -> Iterator[str]:
    warnings.simplefilter("ignore", ConvergenceWarning)  # the answers are scored instead
    yield header("Cube", "Our sweep (ms)", "hirm's sweep (ms)", "Ratio", "Planted blocks found")
    yield from map(compare_sweeps, [20, 60])

    yield header("Sparse array", "Ones", "Clusters", "Lowest ARI", "Sweep (s)", "Peak memory (MB)")
    yield in_new_process(fit_sparse)

    yield header("Noisy cube", "Recovered by the defaults", "Slowest fit (s)")
    yield from map(recover_cubes, [16, 60])

    yield header("10% of cells held out", "Average precision, by split", "Slowest fit (s)")
    for name, table in [
        ("Kinships", datasets.load_kinships()),
        ("Nations", datasets.load_nations()),
    ]:
        scores, times = [], []
        for seed in range(N_SPLITS):
            start = time.process_time()
            scores.append(held_out_precision(table, seed))
            times.append(time.process_time() - start)
        yield row(name, ", ".join(f"{score:.3f}" for score in scores), f"{max(times):.0f}")


def compare_sweeps(n: int) -> str:
    """Our whole `fit` from its own start, against hirm's Gibbs sweeps from the planted clusters."""
    R, labels, _ = datasets.make_blocks([[n // 4] * 4] * 3, random_state=0)
    ours = InfiniteRelationalModel(n_chains=1, n_warmup=0, n_sweeps=OUR_SWEEPS, random_state=0)
    our_time = seconds(lambda: ours.fit(R), 2) / OUR_SWEEPS
    peer = IRM({"R": ("x", "y", "z")}, prng=random.Random(0))
    for axis, partition in zip("xyz", labels):
        for entity, cluster in enumerate(partition.tolist()):
            peer.domains[axis].incorporate(entity, cluster)
    for cell in np.ndindex(R.shape):
        peer.incorporate("R", cell, int(R[cell]))
    peer_time = seconds(peer.transition_cluster_assignments, PEER_SWEEPS)
    times = f"{1000 * our_time:.2f}", f"{1000 * peer_time:,.0f}"
    found = "yes" if is_recovered(ours, labels) else "no"
    return row(f"{n}³", *times, f"**{peer_time / our_time:,.0f}×**", found)


def fit_sparse() -> str:
    """The time is that of the whole `fit`, from its random start, over its sweeps."""
    X, labels = sparse_blocks((10_000, 5_000, 50), n_clusters=10, n_ones=1_000_000, seed=0)
    model = InfiniteRelationalModel(n_chains=1, n_warmup=SPARSE_SWEEPS - 10, n_sweeps=10)
    sweep = seconds(lambda: model.set_params(random_state=0).fit(X), 1) / SPARSE_SWEEPS
    ari = min(itertools.starmap(adjusted_rand_score, zip(labels, model.labels_)))
    size = " × ".join(f"{n:,}" for n in X.shape)
    return row(
        size, f"{X.nnz:,}", model.n_clusters_, f"{ari:.3f}", f"{sweep:.2f}", peak_megabytes()
    )


def recover_cubes(n: int) -> str:
    successes, slowest = 0, 0.0
    for seed in range(N_CUBES):
        R, labels, _ = datasets.make_blocks([[n // 4] * 4] * 3, random_state=seed)
        start = time.process_time()
        successes += is_recovered(InfiniteRelationalModel(random_state=seed).fit(R), labels)
        slowest = max(slowest, time.process_time() - start)
    return row(f"{n}³", f"{successes} of {N_CUBES}", f"{slowest:.1f}")
