"""Slice sampling of one number: exact, with no step size to tune."""

from typing import Protocol

import numpy as np

from bnp_tutorial.compiled import compiled, compiled_apart

_MAX_STEPS_OUT = 50


class Target(Protocol):
    def log_density(self, x: float) -> float: ...


@compiled_apart
def height(target: Target, x: float) -> float:
    """One copy of the density's machine code serves every call."""
    return target.log_density(x)


@compiled
def slice_step(target: Target, x: float, rng: np.random.Generator) -> float:
    """The next state of a chain that leaves `target` invariant. Suits a spread of about 1."""
    level = height(target, x) - rng.standard_exponential()
    low = x - rng.random()
    high = low + 1
    steps_down = int(rng.random() * _MAX_STEPS_OUT)
    for _ in range(steps_down):
        if not height(target, low) > level:
            break
        low -= 1
    for _ in range(_MAX_STEPS_OUT - 1 - steps_down):
        if not height(target, high) > level:
            break
        high += 1
    while high - low > 1e-12:
        proposal = low + rng.random() * (high - low)
        if height(target, proposal) > level:
            return proposal
        if proposal < x:
            low = proposal
        else:
            high = proposal
    return x
