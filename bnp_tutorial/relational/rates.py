"""What partitions say about the rates of ones: in cells, in blocks, and in words."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import rel_entr

from bnp_tutorial.compiled import kernel
from bnp_tutorial.relational.blocks import (
    MISSING,
    ONE,
    ZERO,
    Cells,
    close_gaps,
    count_blocks,
    make_grid,
)
from bnp_tutorial.relational.relation import Relation

_NAMES_SHOWN = 3


@kernel
def mean_rates(
    cells: Cells, draws: np.ndarray, a: np.ndarray, b: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    """The posterior mean of theta in each queried cell's block, averaged over the draws."""
    result = np.zeros(len(queries))
    for s in range(len(draws)):
        places, widths = close_gaps(cells, draws[s])
        grid = make_grid(cells, places, widths, np.int64(0))
        counts = count_blocks(cells, grid)
        for cell in range(len(queries)):
            block = grid.block_of(queries, cell)
            ones, zeros = counts[block, ONE], counts[block, ZERO]
            result[cell] += (a[s] + ones) / (a[s] + b[s] + ones + zeros) / len(draws)
    return result


class BlockRates(NamedTuple):
    """The Beta posterior of each block's theta, given one partition of each axis."""

    ones: np.ndarray
    zeros: np.ndarray
    a: float
    b: float

    def mean(self) -> np.ndarray:
        return (self.a + self.ones) / (self.a + self.b + self.ones + self.zeros)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        return stats.beta.interval(level, self.a + self.ones, self.b + self.zeros)


def block_rates(cells: Cells, labels: np.ndarray, a: float, b: float) -> BlockRates:
    grid = make_grid(cells, *close_gaps(cells, labels), 0)
    counts = count_blocks(cells, grid).reshape(*grid.shape, 2)
    return BlockRates(counts[..., ONE], counts[..., ZERO], a, b)


def describe_relation(relation: Relation, labels: np.ndarray) -> list[str]:
    """How the cells were read, and how each axis was divided."""
    axes, totals = relation.axes, relation.totals()
    rate = totals[ONE] / max(totals[ONE] + totals[ZERO], 1)
    notes = [
        f"{totals[ONE]:,} ones, {totals[ZERO]:,} zeros and {totals[MISSING]:,} missing cells: "
        f"an overall rate of {rate:.3g}."
    ]
    if relation.value_column is not None:
        unlisted = "missing" if relation.cells.unlisted == MISSING else "0"
        notes.append(f"Values are from {relation.value_column!r}; unlisted cells are {unlisted}.")
    for name, partition in zip(axes.titles, axes.per_axis(axes.split(labels))):
        sizes = np.bincount(partition)
        alone = f"; {np.sum(sizes == 1):,} stand alone" if 1 in sizes else ""
        notes.append(
            f"{name}: {len(partition):,} in {len(sizes):,} cluster(s), "
            f"the largest of {sizes.max():,}{alone}."
        )
    return notes


def describe_blocks(
    relation: Relation, labels: np.ndarray, rates: BlockRates, n_blocks: int
) -> pd.DataFrame:
    """The blocks whose cells the overall rate explains worst, with their members by name.

    If ones are rare, a reader wants to know where they are. So only blocks that are richer than
    average in the rarer kind of cell are listed.
    """
    axes, observed = relation.axes, rates.ones + rates.zeros
    expected = observed * rates.ones.sum() / max(observed.sum(), 1)
    surprise = rel_entr(rates.ones, expected) + rel_entr(rates.zeros, observed - expected)
    is_rich = (rates.ones - expected) * (rates.zeros.sum() - rates.ones.sum() + 0.5) >= 0
    candidates = np.flatnonzero(is_rich)
    order = np.argsort(-surprise.ravel()[candidates], kind="stable")[:n_blocks]
    blocks = np.unravel_index(candidates[order], observed.shape)

    # The entities with the most ones are the likeliest to be recognised, so they are named first.
    cells = relation.cells
    is_counted = cells.kinds == (ZERO if cells.unlisted == ONE else ONE)
    activity = np.bincount(cells.entities[is_counted].ravel(), minlength=len(labels))
    partitions, activities = axes.split(labels), axes.split(activity)
    members = {}
    for name, index, t, clusters in zip(axes.titles, axes.entities, axes.types, blocks):
        ranking = np.argsort(-activities[t], kind="stable")
        members[name] = [_list_names(index[ranking[partitions[t][ranking] == k]]) for k in clusters]
    chosen = BlockRates(rates.ones[blocks], rates.zeros[blocks], rates.a, rates.b)
    low, high = chosen.interval(0.9)
    figures = {"rate": chosen.mean(), "5%": low, "95%": high, "cells": observed[blocks]}
    table = pd.concat([pd.DataFrame(members), pd.DataFrame(figures)], axis=1)
    return table.set_axis(pd.Index([" ".join(map(str, ks)) for ks in zip(*blocks)], name="block"))


def _list_names(names: pd.Index) -> str:
    shown = ", ".join(map(str, names[:_NAMES_SHOWN]))
    return shown + f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)
