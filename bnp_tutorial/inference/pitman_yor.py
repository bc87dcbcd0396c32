"""Fit the Pitman-Yor restaurant's two parameters to table sizes that are observed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from bnp_tutorial.arguments import RandomState, as_array, as_generator, as_number, refuse_above
from bnp_tutorial.compiled import compiled_methods, kernel
from bnp_tutorial.inference import chains
from bnp_tutorial.inference.concentration import (
    FIRST_DISCOUNT,
    log_alpha_prior,
    resample_alpha,
    resample_discount,
)
from bnp_tutorial.processes.restaurant import Restaurant, as_restaurant, log_rising

MAX_TOTAL = 1e12  # beyond it, rounding in the log-gammas would show in the posterior
_SWEEPS_PER_BATCH = 200


@dataclass(frozen=True, eq=False)
class PitmanYorFit:
    """`alpha` and `discount` are posterior medians, or the values given.

    `trace` holds `log_joint` and the learned parameters, each of shape (n_chains, n_sweeps), and
    `rhat` is the largest R-hat among them.
    """

    alpha: float
    discount: float
    rhat: float
    trace: chains.Trace = field(repr=False)


def fit_pitman_yor(
    counts: ArrayLike | Mapping[Any, int],
    alpha: float | None = None,
    *,
    discount: float | None = None,
    n_sweeps: int = 1000,
    n_warmup: int = 200,
    n_chains: int = 4,
    random_state: RandomState = None,
) -> PitmanYorFit:
    """Sample the posterior of alpha and the discount, given how often each kind was seen.

    Parameters
    ----------
    counts : array (K,), or a mapping such as a Counter
        A whole number for each word, species or other kind. Zeros are ignored.
    alpha : float, optional
        None learns it, under an exponential hyperprior whose mean is the number of kinds seen.
    discount : float, optional
        None learns it, under a uniform hyperprior. 0 fits a Dirichlet process.
    n_sweeps, n_warmup : int
        Sweeps that each chain keeps, and sweeps that it discards first.
    n_chains : int
    random_state : int, Generator or None

    Examples
    --------
    >>> from bnp_tutorial import seat_customers
    >>> tables = seat_customers(100_000, alpha=20, discount=0.6, random_state=0)
    >>> round(fit_pitman_yor(np.bincount(tables), random_state=0).discount, 1)
    0.6
    """
    sizes = _as_counts(counts)
    tally = np.column_stack(np.unique(sizes, return_counts=True))
    schedule = chains.as_schedule(n_chains, n_warmup, n_sweeps)
    prior = cast(Restaurant, TalliedRestaurant(*_as_start(alpha, discount)))
    learn = alpha is None, discount is None
    chain = partial(_Chain, prior, tally, int(sizes.sum()), len(sizes), learn)
    trace = chains.run_chains(chain, schedule, 1, as_generator(random_state)).trace
    medians = float(np.median(trace["alpha"])), float(np.median(trace["discount"]))
    learned = {name: trace[name] for name, varies in zip(trace, [True, *learn]) if varies}
    chains.warn_of_disagreement(rhat := chains.largest_rhat(learned))
    return PitmanYorFit(*medians, rhat, learned)


@compiled_methods
class TalliedRestaurant(NamedTuple):
    """`Restaurant`'s probability from a tally: rows of a size, and how many tables have it.

    Thousands of words share a few hundred counts, and this takes one term for each count.
    """

    alpha: float
    discount: float

    def log_probability(self, tally: np.ndarray) -> float:
        log_joins, n, n_tables = 0.0, 0, 0
        for j in range(len(tally)):
            size, repeats = tally[j, 0], tally[j, 1]
            log_joins += repeats * log_rising(1 - self.discount, size - 1)
            n, n_tables = n + repeats * size, n_tables + repeats
        return log_joins + self.log_openings(n, n_tables)

    def log_openings(self, n: int, n_tables: int) -> float:
        alpha, d, later = self.alpha, self.discount, n_tables - 1
        if d * n_tables < 1e-16 * alpha:  # no discount that rounding would keep
            log_opens = later * math.log(alpha)
        else:
            log_opens = later * math.log(d) + log_rising(alpha / d + 1, later)
        return log_opens - log_rising(alpha + 1, n - 1)

    def changed(self, alpha: float, discount: float) -> "TalliedRestaurant":
        return TalliedRestaurant(alpha, discount)


@dataclass
class _Chain:
    prior: Restaurant
    tally: np.ndarray
    n: int
    n_tables: int
    learn: tuple[bool, bool]
    rng: np.random.Generator

    def advance(self, at_most: int) -> chains.Batch:
        records = np.empty((min(at_most, _SWEEPS_PER_BATCH), 3))
        run_sweeps(self.prior, self.tally, self.n, self.n_tables, *self.learn, records, self.rng)
        self.prior = self.prior.changed(*records[-1, 1:])
        trace = dict(zip(["log_joint", "alpha", "discount"], records.T))
        return chains.Batch(trace, np.empty((len(records), 0)))


@kernel
def run_sweeps(
    prior: Restaurant,
    tally: np.ndarray,
    n: int,
    n_tables: int,
    learn_alpha: bool,
    learn_discount: bool,
    records: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Fill one row of `records` a sweep: the log joint, alpha and the discount."""
    for record in records:
        log_prior = 0.0
        if learn_alpha:
            prior = resample_alpha(prior, n, n_tables, rng, float(n_tables))
            log_prior = log_alpha_prior(prior.alpha, float(n_tables))
        if learn_discount:
            prior = resample_discount(prior, tally, rng)
        record[0] = log_prior + prior.log_probability(tally)
        record[1], record[2] = prior.alpha, prior.discount


def _as_start(alpha: float | None, discount: float | None) -> Restaurant:
    if discount is None:  # any discount may come up, and only a positive alpha suits them all
        return Restaurant(
            1.0 if alpha is None else as_number("alpha", alpha, above=0), FIRST_DISCOUNT
        )
    return as_restaurant(1.0 if alpha is None else alpha, discount)


def _as_counts(counts: ArrayLike | Mapping[Any, int]) -> np.ndarray:
    array = as_array("counts", list(counts.values()) if isinstance(counts, Mapping) else counts)
    if array.ndim != 1:
        raise ValueError(f"counts must hold one number for each kind, got shape {array.shape}")
    if (others := array[(array < 0) | (array % 1 != 0)]).size:
        raise ValueError(f"counts must be whole numbers >= 0, got {others[0]:g}")
    if not array.any():
        raise ValueError("counts must include at least one that is positive")
    refuse_above(MAX_TOTAL, array.sum(), "observations")
    return array[array > 0].astype(np.int64)
