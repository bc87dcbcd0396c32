"""What the mixture estimators have in common."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bnp_tutorial.arguments import RandomState, as_count, as_generator, batch_shape
from bnp_tutorial.tables import as_table, column_names


class MixtureEstimator(ClusterMixin, BaseEstimator, ABC):
    random_state: RandomState

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """How probably each row belongs to each cluster, numbered as in `labels_`. Shape (m, K)."""
        return self._probabilities(self._new_table(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable cluster of each row, numbered as in `labels_`. Shape (m,)."""
        return self._most_probable(self._new_table(X))

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The log posterior predictive density of each row, shape (m,). It integrates to 1."""
        return self._log_density(self._new_table(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows (n_samples, D) from the posterior predictive, and the cluster predicted for each."""
        check_is_fitted(self)
        batch_shape(as_count("n_samples", n_samples), self.n_features_in_)
        rng = as_generator(self.random_state if random_state is None else random_state)
        points = self._sample(n_samples, rng)
        return points, self._most_probable(points)

    def _most_probable(self, points: np.ndarray) -> np.ndarray:
        return self._probabilities(points).argmax(axis=1)

    @abstractmethod
    def _probabilities(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _log_density(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _sample(self, size: int, rng: np.random.Generator) -> np.ndarray: ...

    def _training_table(self, X: ArrayLike) -> np.ndarray:
        table = as_table(X)
        # A stand-in takes the column names, so that a fit that fails leaves the last one whole.
        validate_data(BaseEstimator(), X, skip_check_array=True)
        return table

    def _remember_columns(self, X: ArrayLike) -> None:
        validate_data(self, X, skip_check_array=True)

    def _new_table(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return table


def describe_clusters(
    X: ArrayLike, labels: np.ndarray, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """Each cluster's size, and its members' mean and standard deviation in each column."""
    table, sizes = as_table(X), np.bincount(labels, weights)

    def averages(values: np.ndarray) -> np.ndarray:
        sums = [np.bincount(labels, x if weights is None else weights * x) for x in values.T]
        return np.transpose(sums) / np.where(sizes > 0, sizes, np.nan)[:, None]

    means = averages(table)
    spreads = np.sqrt(averages((table - means[labels]) ** 2))
    values = np.stack([means, spreads], axis=2).reshape(len(sizes), -1)
    columns = [f"{name} {statistic}" for name in column_names(X) for statistic in ("mean", "std")]
    parts = [pd.Series(sizes, name="size"), pd.DataFrame(values, columns=columns)]
    return pd.concat(parts, axis=1).rename_axis("cluster")
