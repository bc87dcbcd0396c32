"""Every method

Seconds with default settings, on five distant clusters unless the heading says otherwise. In
"overlapping" the centres are a few standard deviations apart. The last table is of the processes.
"""

import io
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import bnp_tutorial as bnp
from benchmarks.measure import header, row, seconds
from bnp_tutorial import DPMixture, VBGaussianMixture, datasets, plots
from bnp_tutorial.inference.summary_partition import summary_partition

PROCESSES: dict[str, Callable[[int], object]] = {
    "`sample_dirichlet`, n / 10 draws of 10": lambda n: bnp.sample_dirichlet([0.5] * 10, n // 10),
    "`break_sticks`, n sticks": lambda n: bnp.break_sticks(5, n),
    "`seat_customers`": lambda n: bnp.seat_customers(n, 5, discount=0.3),
    "`draw_from_urn`": lambda n: bnp.draw_from_urn(n, 5, stats.norm()),
    "`DirichletProcess.sample().rvs`": lambda n: (
        bnp.DirichletProcess(50, stats.norm()).sample().rvs(n)
    ),
    "`expected_tables`": lambda n: bnp.expected_tables(n, 5),
    "`table_count_distribution`": lambda n: bnp.table_count_distribution(n, 5),
}


def run() -> Iterator[str]:
    warnings.simplefilter("ignore")
    for kind, n in [(DPMixture, 200), (VBGaussianMixture, 10_000)]:
        columns = {
            name: timings(kind(**settings, random_state=0), *data)
            for name, settings, data in shapes(n)
        }
        yield header(f"`{kind.__name__}`", *columns)
        for name in next(iter(columns.values())):
            yield row(name, *(f"{column[name]:.3f}" for column in columns.values()))
    yield header("n", "100,000", "1,000,000")
    for name, draw in PROCESSES.items():
        yield row(name, *(f"{seconds(partial(draw, n), 2):.4f}" for n in [10**5, 10**6]))


def shapes(n: int) -> Iterator[tuple[str, dict[str, str], tuple[Any, np.ndarray]]]:
    make, rng, many = datasets.make_sheared_clusters, np.random.default_rng(1), 10 * n
    yield f"{n:,} × 8", {}, make(5, 8, n, 1)
    X, truth = make(5, 8, many, 1)
    yield f"{many:,} × 8", {}, (X, truth)
    yield "that, 10% missing", {}, (np.where(rng.random(X.shape) < 0.1, np.nan, X), truth)
    upright = pd.DataFrame(rng.normal(rng.normal(0, 6, (5, 8))[truth]))
    yield f"{many:,} × 8, diagonal, a DataFrame", {"covariance_type": "diag"}, (upright, truth)
    yield f"{many:,} × 3, overlapping", {}, (rng.normal(rng.normal(0, 2, (5, 3))[truth]), truth)
    yield f"{many:,} × 3, K = 100", {}, make(100, 3, many, 1)


def timings(model: Any, X: Any, truth: np.ndarray) -> dict[str, float]:
    n = len(X)
    next(itertools.islice(model.steps(X[:100]), 1, None))  # compiles
    result = {"`fit`": seconds(lambda: model.fit(X), 1)}
    calls: dict[str, Callable[[], object]] = {
        "the first 20 `steps`": lambda: list(itertools.islice(model.steps(X), 20)),
        "`predict`": lambda: model.predict(X),
        "`predict_proba`": lambda: model.predict_proba(X),
        "`score_samples`": lambda: model.score_samples(X),
        "`impute`": lambda: model.impute(X),
        "`sample(n)`": lambda: model.sample(n),
        "`summary`": lambda: repr(model.summary()),
        "`plots.clusters`": lambda: draw_clusters(X, model.labels_),
    }
    if isinstance(model, DPMixture):
        calls["the summary partition"] = lambda: summary_partition(model.draws_.reshape(-1, n))
        calls["`coclustering`"] = model.coclustering
        calls["`density_band`, 100 rows"] = lambda: model.density_band(model.impute(X[:100]))
    result |= {name: seconds(call, repeats=2) for name, call in calls.items()}
    return result | {"ARI of the fit": adjusted_rand_score(truth, model.labels_)}


def draw_clusters(X: Any, labels: np.ndarray) -> None:
    figure = Figure()
    plots.clusters(X, labels, figure.gca())
    figure.savefig(io.BytesIO())
