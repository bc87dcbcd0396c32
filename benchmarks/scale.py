"""More cores, and more rows than memory

Times here are by the clock. The memory map is a file of 10 million rows and 8 columns; "own memory"
is the most that the process held apart from the file's pages, imports included. The Dask array is
that file in 40 chunks, on two worker processes.
"""

import re
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import elapsed, header, in_new_process, peak_megabytes, row
from bnp_tutorial import DPMixture, InfiniteRelationalModel, VBGaussianMixture, datasets

HUGE = 10_000_000


def run() -> Iterator[str]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    yield header("Work", "One worker, s", "Two", "Ratio")
    small, large = (datasets.make_sheared_clusters(8, 8, n, 0)[0] for n in [2000, 1_000_000])
    cube = datasets.make_blocks([[15] * 4] * 3, random_state=0)[0]
    model: Any
    for name, model, X in [
        ("`DPMixture`, 2,000 × 8", DPMixture(), small),
        ("`InfiniteRelationalModel`, 60³", InfiniteRelationalModel(), cube),
        ("`VBGaussianMixture`, 1,000,000 × 8", VBGaussianMixture(), large),
        (
            "the same, 50 iterations of 20 components",
            VBGaussianMixture(20, max_iter=50, tol=0),
            large,
        ),
    ]:
        fits = (partial(model.set_params(n_jobs=j, random_state=0).fit, X) for j in [1, 2])
        one, two = (elapsed(fit, repeats=2) for fit in fits)
        yield row(name, f"{one:.2f}", f"{two:.2f}", f"**{one / two:.2f}×**")

    yield header("Default fit", "Seconds", "Memory, MB", "Clusters", "ARI")
    yield in_new_process(sample_ten_thousand)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.npy")
        X, truth = datasets.make_sheared_clusters(8, 8, HUGE, random_state=0)
        np.save(path, X)
        for name, work in [("memory map (own memory)", fit_map), ("Dask", fit_dask)]:
            taken, megabytes, labels = in_new_process(work, path)
            ari = f"{adjusted_rand_score(truth, labels):.3f}"
            yield row(
                f"`VBGaussianMixture`, {name}", f"{taken:.0f}", megabytes, labels.max() + 1, ari
            )


def sample_ten_thousand() -> str:
    X, truth = datasets.make_sheared_clusters(8, 8, 10_000, random_state=0)
    model = DPMixture(random_state=0)
    taken = elapsed(lambda: model.fit(X).summary(), 1)
    ari = f"{adjusted_rand_score(truth, model.labels_):.3f}"
    return row("`DPMixture`, 10,000 × 8", f"{taken:.0f}", peak_megabytes(), model.n_clusters_, ari)


def fit_map(path: Path) -> tuple[float, object, np.ndarray]:
    model, status, sizes = VBGaussianMixture(random_state=0), Path("/proc/self/status"), []

    def watch() -> None:
        while status.exists():
            sizes.append(int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]) // 1000)
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    taken = elapsed(lambda: model.fit(np.load(path, mmap_mode="r")), 1)
    return taken, max(sizes, default="unknown"), model.labels_


def fit_dask(path: Path) -> tuple[float, object, np.ndarray]:
    def read(start: np.ndarray) -> np.ndarray:
        return np.array(np.load(path, mmap_mode="r")[start[0] : start[0] + HUGE // 40])

    model, starts = VBGaussianMixture(random_state=0), da.arange(0, HUGE, HUGE // 40, chunks=1)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        X = starts.map_blocks(read, chunks=(HUGE // 40, 8), new_axis=1, meta=np.empty((0, 0)))
        return elapsed(lambda: model.fit(X), 1), "", model.labels_
