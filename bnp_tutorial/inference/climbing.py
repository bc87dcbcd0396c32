"""One uphill step in one number: the optimiser's counterpart of a slice-sampling step."""

from bnp_tutorial.compiled import compiled
from bnp_tutorial.inference.slice_sampling import Target, height

_PROBE = 1e-3
_LONGEST_STEP = 1.0
_SHORTEST_STEP = 1e-5  # whether a shorter one helps would be decided by rounding error


@compiled
def climb(target: Target, x: float) -> float:
    """A point no lower than x: Newton's step, shortened until it helps."""
    below, here, above = height(target, x - _PROBE), height(target, x), height(target, x + _PROBE)
    slope, bend = (above - below) / (2 * _PROBE), (2 * here - above - below) / _PROBE**2
    step = slope / max(bend, abs(slope) / _LONGEST_STEP, 1e-300)
    while abs(step) > _SHORTEST_STEP:
        if height(target, x + step) > here:
            return x + step
        step /= 2
    return x
