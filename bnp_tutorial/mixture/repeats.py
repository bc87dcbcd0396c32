"""Tell rows that were copied from rows that agree because they were rounded.

To a continuous model, five equal rows are overwhelming evidence for a tiny cluster. Rounding makes
equal rows too, but then the neighbouring rounded values are taken as well.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

_FEWEST_ROWS = 10  # fewer distinct rows than this are categories
_HARMLESS_COPIES = 1.5  # the mean, over rows, of how many times the row occurs
_PROBES = 2000


class Distinct(NamedTuple):
    """X[first] are the rows that count, and X[first][which] is X."""

    first: np.ndarray
    which: np.ndarray


def every_row(n: int) -> Distinct:
    return Distinct(np.arange(n), np.arange(n))


def without_copies(X: np.ndarray) -> Distinct:
    kinds = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
    if not _FEWEST_ROWS <= kinds.max() + 1 < len(X):
        return every_row(len(X))
    _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
    copies = np.where(
        np.isnan(X[first]).any(axis=1), 1, counts
    )  # what says little agrees by chance
    if copies @ copies >= _HARMLESS_COPIES * copies.sum():
        if are_isolated(X[first], copies * (copies - 1.0)):
            return Distinct(first, kinds)
    # Rounded rows were copied too if, say, every count is even.
    turn = pd.Series(kinds).groupby(kinds).cumcount().to_numpy() // np.gcd.reduce(counts)
    which = pd.factorize(turn * len(X) + kinds)[0]
    return Distinct(np.unique(which, return_index=True)[1], which)


def are_isolated(X: np.ndarray, importance: np.ndarray) -> bool:
    """Whether most rows, by importance, have no neighbour one rounding step away in one column."""
    if len(X) < _FEWEST_ROWS:
        return False
    # A row's code is linear in its grid position, so a neighbour's code is one stride away.
    strides = np.random.default_rng(0).integers(2**63, size=(X.shape[1],))
    codes = strides @ np.array([_grid_positions(column) for column in X.T])
    probes = np.argsort(-importance, kind="stable")[:_PROBES]
    has_neighbour = np.isin(codes[probes, None] + np.r_[strides, -strides], codes).any(axis=1)
    return bool(np.average(has_neighbour, weights=importance[probes]) < 0.5)


def _grid_positions(column: np.ndarray) -> np.ndarray:
    """Whole numbers that differ by 1 only where two values differ by the column's smallest step."""
    values, which = np.unique(column, return_inverse=True)
    gaps = np.nan_to_num(np.diff(values), nan=np.inf)
    real = gaps > 1e-9 * np.abs(np.nan_to_num(values[1:]))  # 0.1 + 0.2 is not another 0.3
    wide = gaps > 1.5 * gaps[real].min(initial=np.inf)
    return np.append(0, np.cumsum(real.astype(int) + wide))[which]
