"""Trials of `InfiniteRelationalModel`. The benchmark runs many of each, and the tests one."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import average_precision_score

from bnp_tutorial import InfiniteRelationalModel, variation_of_information


def is_recovered(model: InfiniteRelationalModel, labels: list[np.ndarray]) -> bool:
    """Whether every entity of every axis is in its planted cluster."""
    return all(variation_of_information(*pair) < 1e-9 for pair in zip(model.labels_, labels))


def held_out_precision(table: pd.DataFrame, seed: int, **settings: Any) -> float:
    """Average precision on a random tenth of all cells, which the fit is told are missing."""
    cells = pd.MultiIndex.from_product(
        [np.unique(table[name]) for name in table], names=list(table)
    )
    hidden = cells[np.random.default_rng(seed).permutation(len(cells))[: len(cells) // 10]]
    truth, queries = hidden.isin(pd.MultiIndex.from_frame(table)), hidden.to_frame(index=False)
    model = InfiniteRelationalModel(random_state=seed, **settings).fit(table, missing=queries)
    return float(average_precision_score(truth, model.predict_proba(queries)))


def sparse_blocks(
    shape: tuple[int, ...], n_clusters: int, n_ones: int, seed: int
) -> tuple[sparse.coo_array, list[np.ndarray]]:
    """About so many ones in equal blocks, a tenth of which are 20 times as dense as the rest."""
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random((n_clusters,) * len(shape)) < 0.1, 20, 1)
    chosen = rng.choice(weights.size, n_ones, p=weights.ravel() / weights.sum())
    blocks = np.unravel_index(chosen, weights.shape)
    cells = [
        k + n_clusters * rng.integers(n // n_clusters, size=n_ones) for k, n in zip(blocks, shape)
    ]
    X = sparse.coo_array((np.ones(n_ones, bool), tuple(cells)), shape)
    X.sum_duplicates()
    return X, [np.arange(n) % n_clusters for n in shape]
