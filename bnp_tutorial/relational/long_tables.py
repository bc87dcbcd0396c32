"""Find the names and the values in a DataFrame."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bnp_tutorial.relational.relation import Axes

_ROWS_TO_JUDGE = 50  # in a shorter table a column may differ in every row by chance
_YES_OR_NO = {"0", "1", "0.0", "1.0", "true", "false", "yes", "no", ""}
_AMOUNTS = {"amount", "count", "price", "qty", "quantity", "rating", "weight"}


def is_binary(column: pd.Series) -> bool:
    return all(_plain(value) in _YES_OR_NO for value in column.dropna().unique())


def _plain(word: object) -> str:
    return str(word).strip().lower()


def with_index_as_columns(X: Any) -> Any:
    """A table whose names sit in its index, as after `groupby`, with them back in columns."""
    if not isinstance(X, pd.Series | pd.DataFrame):
        return X
    if isinstance(X, pd.Series):
        return X.reset_index(name="value") if X.index.nlevels > 1 else X
    holds_names = X.index.nlevels > 1 or (X.index.name is not None and X.index.has_duplicates)
    return X.reset_index() if holds_names and X.columns.name is None else X


def split_columns(frame: pd.DataFrame, value: Hashable | None) -> tuple[pd.DataFrame, np.ndarray]:
    """The columns of names, and each row's value: 1 where there is no column of values."""
    frame = frame.dropna(how="all")  # blank lines
    if frame.empty:
        raise ValueError("the table is empty")
    for name in frame.columns[frame.columns.duplicated()]:
        raise ValueError(f"two columns are called {name!r}: rename one")
    if value is None:
        value = _find_value_column(frame)
    elif value not in frame.columns:
        raise ValueError(f"value is {value!r}, but the columns are {list(frame.columns)}")
    names = frame if value is None else frame.drop(columns=[value])
    for name, column in names.items():
        _check_names(name, column, is_spare=names.shape[1] > 2)
    return names, np.ones(len(frame), bool) if value is None else frame[value].to_numpy()


def _find_value_column(frame: pd.DataFrame) -> Hashable | None:
    """The column called "value", or else the only one of zeros and ones."""
    for name in frame.columns:
        if _plain(name) == "value":
            return name
    binary = [name for name, column in frame.items() if is_binary(column)]
    if frame.shape[1] > 2 and len(binary) > 1:
        raise ValueError(
            f"the columns {binary} all hold only 0 and 1: say which has the values with value=, "
            "or add a column value=1 if they are names. For a matrix, make its row names the index"
        )
    return binary[0] if frame.shape[1] > 2 and binary else None


def _check_names(name: Hashable, column: pd.Series, is_spare: bool) -> None:
    for row in column.index[column.isna()][:1]:
        raise ValueError(
            f"column {name!r} has no name in row {row!r}. Drop the row, or, if the name is "
            "a word like 'NA', read the file with keep_default_na=False"
        )
    if column.dtype.kind in "iuf" and (_plain(name) in _AMOUNTS or (column % 1 != 0).any()):
        raise ValueError(
            f"column {name!r} holds measurements, such as {column.iloc[np.argmax(column % 1)]}, "
            "but each column must hold names, or else values that are 0 or 1: drop it or bin it"
        )
    if is_spare and len(column) >= _ROWS_TO_JUDGE and column.is_unique:
        raise ValueError(
            f"column {name!r} differs in every row, like a row number or a time: drop it or bin it"
        )


def find_entities(tables: list[pd.DataFrame], types: np.ndarray) -> list[pd.Index]:
    """The sorted names along each axis. Axes of one type pool theirs."""
    pooled = []
    for t in range(types.max() + 1):
        columns = [table.iloc[:, d] for table in tables for d in np.flatnonzero(types == t)]
        # Lists drop the dtypes, such as a Categorical's own order and its unused categories.
        names = pd.Index([name for column in columns for name in column.unique().tolist()])
        pooled.append(pd.Index(names.factorize(sort=True)[1]))
    return [pooled[t].rename(name) for t, name in zip(types, tables[0].columns)]


def as_cell_table(cells: Any, axes: list[Hashable]) -> pd.DataFrame:
    """One column for each axis, in the axes' order."""
    if isinstance(cells, pd.DataFrame) and all(name in cells.columns for name in axes):
        return cells[axes]
    if isinstance(cells, pd.DataFrame) and axes != list(range(len(axes))):
        raise ValueError(f"the cells need the columns {axes}, but have {list(cells.columns)}")
    array = cells if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
    if array.shape == (0,):
        array = array.reshape(0, len(axes))
    if array.ndim != 2 or array.shape[1] != len(axes) or array.dtype == bool:
        raise ValueError(
            f"cells must list indices or names in shape (m, {len(axes)}), got shape {array.shape}. "
            "For the cells of a mask, use np.argwhere(mask)"
        )
    return pd.DataFrame(array, columns=axes)


def read_matrix(frame: pd.DataFrame, types: np.ndarray) -> tuple[np.ndarray, Axes]:
    """The entries of a DataFrame whose index and columns are the two axes."""
    for index in frame.axes:
        for name in index[index.duplicated()]:
            raise ValueError(f"two rows or two columns of the matrix are called {name!r}")
    if types[0] == types[1]:
        for name in frame.index.symmetric_difference(frame.columns):
            raise ValueError(f"rows and columns share a type, but only one of them has {name!r}")
        frame = frame[frame.index].rename_axis(columns=frame.columns.name)
    names = [frame.index.name, frame.columns.name]
    if None in names or names[0] == names[1]:
        names = ["row", "column"]
    return frame.to_numpy(float, na_value=np.nan), Axes(names, frame.axes, types, True)
