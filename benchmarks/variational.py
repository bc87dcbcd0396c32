"""The variational fit

`VBGaussianMixture` beside scikit-learn's `BayesianGaussianMixture`, each with 20 full-covariance
components. An iteration's time is the difference between a short and a longer `fit`. One Gaussian
is our worst case, since no responsibility is small enough to skip. The second table is our default
fit against those 20 components run to convergence. ARI is the adjusted Rand index against the true
clusters, where 1 is perfect.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture

from benchmarks.measure import header, row, seconds
from bnp_tutorial import VBGaussianMixture, datasets

SHAPES = [(100_000, 2), (100_000, 3), (100_000, 16), (20_000, 64)]
K = 20


def run() -> Iterator[str]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    yield header("Data", "n", "D", "Ours, ms an iteration", "scikit-learn", "Ratio")
    for n, D in SHAPES:
        clustered = datasets.make_sheared_clusters(8, D, n, random_state=0)[0]
        # In one Gaussian every component holds a share of every row, so nothing can be skipped.
        for name, X in [("8 clusters", clustered), ("1 Gaussian", gaussian(n, D))]:
            ours = per_iteration(VBGaussianMixture(K, tol=0, random_state=0), X, 20)
            peer = per_iteration(
                BayesianGaussianMixture(n_components=K, tol=0, random_state=0), X, 5
            )
            yield row(name, f"{n:,}", D, f"{ours:.1f}", f"{peer:.0f}", f"**{peer / ours:.1f}×**")

    yield header(
        "Whole fit: 5 clusters, n = 100,000, D = 2",
        "Seconds",
        "Clusters",
        "ARI",
        "Converged",
        "Ratio",
    )
    X, truth = datasets.make_sheared_clusters(5, 2, 100_000, random_state=0)
    times = []
    for name, model, repeats in [
        ("ours, defaults", VBGaussianMixture(random_state=0), 2),
        ("scikit-learn", BayesianGaussianMixture(n_components=K, max_iter=500, random_state=0), 1),
    ]:
        time, labels = seconds(partial(model.fit, X), repeats), model.predict(X)
        score = adjusted_rand_score(truth, labels)
        times.append(time)
        ratio = f"**{time / times[0]:.0f}×**" if len(times) > 1 else ""
        yield row(name, f"{time:.2f}", len(set(labels)), f"{score:.2f}", model.converged_, ratio)


def gaussian(n: int, D: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(n, D))


def per_iteration(model: BaseEstimator, X: np.ndarray, extra: int) -> float:
    """Milliseconds, from the difference between a short and a longer `fit`."""
    short = seconds(lambda: model.set_params(max_iter=1).fit(X), repeats=2)
    long = seconds(lambda: model.set_params(max_iter=1 + extra).fit(X), repeats=2)
    return 1000 * (long - short) / extra
