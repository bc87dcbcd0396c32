"""Run Markov chains: warm-up, traces, a bounded store of draws, and a progress bar."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from arviz_stats.base import array_stats
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from bnp_tutorial.arguments import MAX_VALUES, as_count, refuse_above

Trace = dict[str, np.ndarray]

_STORED_VALUES = 4_000_000  # draws are thinned to about this many numbers in all ...
_FEWEST_DRAWS = 100  # ... but never to fewer draws than this
_SECONDS_BEFORE_BAR = 2
_RHAT_LIMIT = 1.1


class Batch(NamedTuple):
    """Consecutive sweeps of one chain, along the first axis."""

    trace: Trace
    draws: np.ndarray


class Chain(Protocol):
    def advance(self, at_most: int) -> Batch:
        """Run from 1 to `at_most` sweeps: few enough that Ctrl-C is soon heard."""


class Schedule(NamedTuple):
    n_chains: int
    n_warmup: int
    n_sweeps: int


class Samples(NamedTuple):
    trace: Trace  # each (chains, sweeps, ...)
    draws: np.ndarray  # (chains, stored, ...): the states after kept sweeps 0, thin, 2 thin, ...
    thin: int


def as_schedule(n_chains: int, n_warmup: int, n_sweeps: int) -> Schedule:
    schedule = Schedule(
        as_count("n_chains", n_chains),
        as_count("n_warmup", n_warmup, minimum=0),
        as_count("n_sweeps", n_sweeps),
    )
    refuse_above(MAX_VALUES, schedule.n_chains * schedule.n_sweeps, "kept sweeps")
    return schedule


def run_chains(
    start: Callable[[np.random.Generator], Chain],
    schedule: Schedule,
    draw_size: int,
    rng: np.random.Generator,
) -> Samples:
    """Run independent chains, each from `start` with a random stream of its own."""
    n_chains, n_warmup, n_sweeps = schedule
    most_draws = max(_STORED_VALUES // draw_size, _FEWEST_DRAWS)
    thin = -(-n_chains * n_sweeps // most_draws)
    chains = (start(stream) for stream in streams(rng, n_chains))
    first = next(chains)  # before the bar, whose estimate the compiler's time would spoil
    total = n_chains * (n_warmup + n_sweeps)
    with tqdm(total=total, unit="sweep", delay=_SECONDS_BEFORE_BAR, leave=False) as bar:
        runs = [_run(chain, schedule, thin, bar) for chain in itertools.chain([first], chains)]
    return Samples(*_join(runs, np.stack), thin)


def streams(rng: np.random.Generator, n_chains: int) -> Iterator[np.random.Generator]:
    return (np.random.default_rng(seed) for seed in rng.integers(2**63, size=n_chains))


def spread_out(n_items: int, at_most: int) -> np.ndarray:
    """The indices of at most so many items, evenly spaced."""
    return np.linspace(0, n_items - 1, min(n_items, at_most)).round().astype(int)


def largest_rhat(trace: Trace) -> float:
    """The worst R-hat of any traced number: near 1 when the chains agree, NaN if unknowable."""
    n_chains, n_sweeps = trace["log_joint"].shape
    if n_chains < 2 or n_sweeps < 4:
        return np.nan
    rhats = [1.0]
    for values in trace.values():
        for series in np.moveaxis(values.reshape(n_chains, n_sweeps, -1), -1, 0):
            # Rounding error is all that varies in the log joint of a chain that never moves.
            if np.ptp(series) > 1e-6:
                with np.errstate(divide="ignore", invalid="ignore"):
                    rhats.append(float(array_stats.rhat(series.round(6), method="z_scale")))
    return max(rhats)


def describe_agreement(rhat: float) -> str:
    if np.isnan(rhat):
        return "Agreement between chains cannot be judged: that takes two chains of four sweeps."
    if rhat > _RHAT_LIMIT:
        shown = f"{rhat:.2f}" if rhat < 100 else "above 100"  # where chains stand still
        advice = "trust only what they share, or try longer or more chains"
        return f"The chains disagree (R-hat {shown}): {advice}."
    return f"The chains agree (R-hat {rhat:.2f})."


def warn_of_disagreement(rhat: float) -> None:
    if rhat > _RHAT_LIMIT:
        warnings.warn(describe_agreement(rhat), ConvergenceWarning, stacklevel=3)


def _run(chain: Chain, schedule: Schedule, thin: int, bar: tqdm) -> Batch:
    kept, done = [], -schedule.n_warmup
    while done < schedule.n_sweeps:
        trace, draws = chain.advance(-done if done < 0 else schedule.n_sweeps - done)
        if done >= 0:
            kept.append(Batch(trace, draws[-done % thin :: thin].copy()))
        done += len(draws)
        bar.update(len(draws))
    return _join(kept, np.concatenate)


def _join(batches: list[Batch], join: Callable[[list[np.ndarray]], np.ndarray]) -> Batch:
    trace = {name: join([batch.trace[name] for batch in batches]) for name in batches[0].trace}
    return Batch(trace, join([batch.draws for batch in batches]))
