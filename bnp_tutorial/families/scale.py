"""The location, scale and resolution of a table's columns, from which default priors are made."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

# Further than this many central ranges beyond the bulk, a value does not count towards the scale.
_OUTLIER_REACH = 5
_ROWS_FOR_RANK = 2000
_SMALLEST_VARIANCE = 1e-200
_REDUNDANT_SHARE = 1e-4


class Scale(NamedTuple):
    """Each of shape (D,)."""

    centre: np.ndarray  # the mean, without wild values
    spread: np.ndarray  # the standard deviation, likewise; 1 for a constant column
    step: np.ndarray  # the usual gap between neighbouring values: what they were rounded to


def column_scale(X: np.ndarray, weights: np.ndarray | None = None) -> Scale:
    weights = np.ones(len(X)) if weights is None else weights
    return Scale(*np.transpose([_scale(column, weights) for column in X.T]).copy())


def hidden_variance(X: np.ndarray, scale: Scale) -> np.ndarray:
    """The variance (D,) that a cluster has in each column even where its recorded values agree.

    Without it, a Gaussian gains without limit by collapsing onto one rounded value, or onto the
    plane in which a constant or a duplicated column confines the data.
    """
    Z = (X[:: max(len(X) // _ROWS_FOR_RANK, 1)] - scale.centre) / scale.spread
    Z = np.unique(Z[(np.abs(Z) < 100).all(axis=1)], axis=0)
    redundant = (X[0] == X).all(axis=0)
    if len(Z) > 2 * X.shape[1]:  # fewer rows lie in a plane whatever the columns are
        triangle, order = linalg.qr(Z - Z.mean(axis=0), mode="r", pivoting=True)
        redundant[order] |= np.abs(triangle.diagonal()) < 1e-6 * np.sqrt(len(Z))
    return np.maximum(scale.step**2 / 12, redundant * _REDUNDANT_SHARE * scale.spread**2)


def _scale(column: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    # Quantiles of the distinct values, so that a column of mostly zeros keeps its spread.
    values = np.unique(column)
    if len(values) == 1:
        return values[0], 1.0, 0.0
    low, high = np.quantile(values, [0.1, 0.9], method="nearest")
    reach = _OUTLIER_REACH * (high - low)
    bulk = (low - reach <= column) & (column <= high + reach)
    centre = np.average(column[bulk], weights=weights[bulk])
    variance = np.average((column[bulk] - centre) ** 2, weights=weights[bulk])
    if variance < _SMALLEST_VARIANCE:
        raise ValueError(f"a column's values differ by only {high - low:.3g}: change its units")
    step = np.quantile(np.diff(values), 0.5, method="lower")
    # Two or three values are categories, such as a flag, and not a rounded measurement.
    return centre, np.sqrt(variance), step if len(values) > 3 else step / 10
