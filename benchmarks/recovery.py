"""Finding the number of clusters

How often a default `VBGaussianMixture` finds exactly the true number, on 5,000 rows from
`make_sheared_clusters`.
"""

from collections.abc import Iterator

from benchmarks.measure import header, row
from bnp_tutorial import VBGaussianMixture, datasets

SIZES, DIMENSIONS, TRIALS = [1, 2, 5, 8, 13, 20], [2, 4, 8, 16, 32], 10


def run() -> Iterator[str]:
    yield header(f"Right, of {TRIALS}", *(f"K = {K}" for K in SIZES))
    for D in DIMENSIONS:
        hits = [sum(is_right(K, D, trial) for trial in range(TRIALS)) for K in SIZES]
        yield row(f"D = {D}", *hits)


def is_right(K: int, D: int, trial: int) -> bool:
    X, _ = datasets.make_sheared_clusters(K, D, 5000, random_state=10_000 * K + 100 * D + trial)
    return VBGaussianMixture(random_state=trial).fit(X).n_clusters_ == K
