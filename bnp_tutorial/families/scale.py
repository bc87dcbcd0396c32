"""The location and scale of a table's columns, from which default priors are made."""

import numpy as np

# Further than this many central ranges beyond the bulk, a value does not count towards the scale.
_OUTLIER_REACH = 5


def centre_and_scale(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation without its wild values, each of shape (D,).

    A constant column has no scale of its own, and gets 1.
    """
    # Quantiles of the distinct values, so that a column of mostly zeros keeps its spread.
    centre, scale = np.empty((2, X.shape[1]))
    for d, column in enumerate(X.T):
        low, high = np.quantile(np.unique(column), [0.1, 0.9], method="nearest")
        reach = _OUTLIER_REACH * (high - low)
        bulk = column[(low - reach <= column) & (column <= high + reach)]
        centre[d], scale[d] = (bulk.mean(), bulk.std()) if high > low else (low, 1.0)
    return centre, scale
