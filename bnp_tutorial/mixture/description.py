"""What `summary()` says of a mixture's clusters."""

from functools import partial, reduce

import numpy as np
import pandas as pd

from bnp_tutorial.mixture.rows import Rows

_SURE = 0.8


def describe_clusters(
    rows: Rows,
    names: list[str],
    labels: np.ndarray,
    certainty: np.ndarray,
    weights: np.ndarray | None = None,
) -> pd.DataFrame:
    """Each cluster's size and mean certainty, and the mean and spread of its recorded values."""
    sizes = np.bincount(labels, weights)
    K, D = len(sizes), len(names)
    centres = np.zeros((K, D))
    for _ in range(2):  # the first round finds the means, to take the squares about
        parts = rows.map(partial(_sums, centres), labels, weights, size=2**16)
        seen, offsets, squares = reduce(np.add, parts)
        seen[seen == 0] = np.nan
        centres = centres + offsets / seen
    values = np.stack([centres, np.sqrt(squares / seen)], axis=2).reshape(K, -1)
    columns = [f"{name} {statistic}" for name in names for statistic in ("mean", "std")]
    sure = np.bincount(labels, certainty if weights is None else weights * certainty)
    counts = pd.DataFrame({"size": sizes, "certainty": sure / np.where(sizes > 0, sizes, np.nan)})
    return pd.concat([counts, pd.DataFrame(values, columns=columns)], axis=1).rename_axis("cluster")


def describe_certainty(certainty: np.ndarray) -> str:
    return (
        f"{np.count_nonzero(certainty < _SURE)} row(s) are under {_SURE:.0%} sure of their cluster."
    )


def describe_copies(n_copies: int) -> list[str]:
    return [f"{n_copies} row(s) copy an earlier row, and were not counted again."] * bool(n_copies)


def describe_distribution(title: str, draws: np.ndarray) -> str:
    shares = np.bincount(draws.ravel()) / draws.size
    likely = np.sort(np.argsort(-shares, kind="stable")[:8])
    return f"{title}: " + ", ".join(f"{k} ({shares[k]:.0%})" for k in likely if shares[k] >= 0.005)


def _sums(
    centres: np.ndarray, block: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Of 1, x - centre and its square, over the cells that are not missing. Shape (3, K, D)."""
    sums, labels = np.empty((3, *centres.shape)), labels.astype(np.intp)
    for d, column in enumerate(block.T):
        offsets, seen = column - centres[:, d][labels], ~np.isnan(column)
        offsets[~seen] = 0
        term = seen * (1.0 if weights is None else weights)
        for power in range(3):
            sums[power, :, d], term = np.bincount(labels, term, len(centres)), term * offsets
    return sums
