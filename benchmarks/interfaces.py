"""Every method of the mixtures, on a small table and on a larger one."""

import itertools
from collections.abc import Callable, Iterator

from benchmarks.measure import header, row, seconds
from bnp_tutorial import DPMixture, VBGaussianMixture, datasets

SHAPES = [
    (DPMixture, 300, 2),
    (DPMixture, 3000, 8),
    (VBGaussianMixture, 3000, 8),
    (VBGaussianMixture, 300_000, 8),
]


def run() -> Iterator[str]:
    columns = [timings(estimator(random_state=0), n, D) for estimator, n, D in SHAPES]
    yield header("Seconds", *(f"`{kind.__name__}`, {n:,} × {D}" for kind, n, D in SHAPES))
    for name in columns[0]:
        yield row(name, *(f"{column[name]:.3f}" if name in column else "" for column in columns))


def timings(model: DPMixture | VBGaussianMixture, n: int, D: int) -> dict[str, float]:
    X, _ = datasets.make_sheared_clusters(5, D, n, random_state=1)
    calls: dict[str, Callable[[], object]] = {
        "`fit`": lambda: model.fit(X),
        "the first 20 `steps`": lambda: list(itertools.islice(model.steps(X), 20)),
        "`predict`": lambda: model.predict(X),
        "`score_samples`": lambda: model.score_samples(X),
        "`sample(n)`": lambda: model.sample(n),
        "`summary`": lambda: repr(model.summary()),
    }
    if isinstance(model, DPMixture):
        calls["`coclustering`"] = model.coclustering
        calls["`density_band`, 300 rows"] = lambda: model.density_band(X[:300])
    return {name: seconds(call, repeats=2) for name, call in calls.items()}
