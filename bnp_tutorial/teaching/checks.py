"""Hold an equation against an independent route to the same quantity."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

FALSE_ALARM = 1e-5  # the chance that a right equation fails a Monte Carlo check
_WIDEST_TOLERANCE = 0.2  # of the value: a Monte Carlo check any looser is refused as toothless
_N_BATCHES = 50

# Routes that give a number, with their names in print and their relative tolerances.
_NUMERICAL_ROUTES = {
    "enumeration": ("enumeration", 1e-9),
    "closed_form": ("closed form", 1e-9),
    "scipy": ("SciPy", 1e-9),
    "quadrature": ("quadrature", 1e-6),
    "optimiser": ("optimiser", 1e-4),
}


class CheckFailed(AssertionError):
    """An equation disagrees with the independent route."""


class _Verdict(NamedTuple):
    agrees: bool
    values: str


def check(label: str, formula: Any, **route: Any) -> None:
    """Print one line with both values, or raise `CheckFailed` when they disagree.

    `formula` is the value that equation `label` gives: a number, an array or a SymPy expression.
    Exactly one keyword gives the other route:

    `sympy`
        An expression whose difference from `formula` must simplify to 0.
    `enumeration`, `closed_form`, `scipy`
        The value, to a relative 1e-9.
    `quadrature`, `optimiser`
        The value, to a relative 1e-6 and 1e-4.
    `monte_carlo`
        Independent draws, along the first axis, whose mean the formula claims to be. The tolerance
        is so many standard errors that a right formula fails once in 100,000 checks.
    `markov_chain`
        The same for correlated draws. The standard error comes from the means of 50 batches.
    `below`
        For a bound: a number that the formula must be less than.

    Examples
    --------
    >>> check("eq-dice", 3.5, enumeration=np.mean([1, 2, 3, 4, 5, 6]))
    ✓ eq-dice: formula 3.5, enumeration 3.5
    """
    known = ["sympy", *_NUMERICAL_ROUTES, "monte_carlo", "markov_chain", "below"]
    if len(route) != 1 or not route.keys() <= set(known):
        raise TypeError(f"check needs exactly one of the keywords {known}, got {list(route)}")
    [(name, value)] = route.items()
    if name == "sympy":
        verdict = _by_algebra(formula, value)
    elif name == "below":
        verdict = _Verdict(
            float(formula) < float(value), f"formula {formula:.6g}, below {value:.6g}"
        )
    elif name in _NUMERICAL_ROUTES:
        verdict = _by_number(np.asarray(formula, dtype=float), value, *_NUMERICAL_ROUTES[name])
    else:
        verdict = _by_draws(np.asarray(formula, dtype=float), value, name == "markov_chain")
    if not verdict.agrees:
        raise CheckFailed(f"✗ {label}: {verdict.values}")
    print(f"✓ {label}: {verdict.values}")


def _by_algebra(formula: Any, derived: Any) -> _Verdict:
    import sympy  # slow to import, and most checks do without it

    sides = [sympy.sympify(formula), sympy.sympify(derived)]
    agrees = sympy.simplify(sides[0] - sides[1]) == 0
    if max(len(str(side)) for side in sides) <= 30:
        return _Verdict(agrees, f"formula {sides[0]}, SymPy {sides[1]}")
    symbols = sorted(sides[0].free_symbols | sides[1].free_symbols, key=str)
    point = {s: j if s.is_integer else j / (len(symbols) + 2) for j, s in enumerate(symbols, 2)}
    shown = [sympy.N(side.subs(point), 6) for side in sides]
    outcome = "identical" if agrees else "not identical"
    return _Verdict(agrees, f"{outcome} in SymPy; at one point {shown[0]} and {shown[1]}")


def _by_number(formula: np.ndarray, other: Any, route: str, rtol: float) -> _Verdict:
    value = np.asarray(other, dtype=float)
    _require_comparable(formula, value.shape)
    size = np.abs(formula)
    floor = 1e-3 * (size.max() or 1)  # lets an exact 0 meet a rounding error
    misses = ~(np.abs(formula - value) <= rtol * np.maximum(size, floor)) | np.isinf(formula)
    # Which entry is worst depends on rounding, so show the first miss or else the largest.
    j = np.argmax(misses) if misses.any() else np.argmax(size >= 0.999 * size.max())
    digits = 10 if misses.any() else 4 if rtol > 1e-5 else 6
    values = f"formula {formula.flat[j]:.{digits}g}, {route} {value.flat[j]:.{digits}g}"
    return _Verdict(not misses.any(), values + _among(formula, "one"))


def _by_draws(formula: np.ndarray, other: Any, correlated: bool) -> _Verdict:
    draws = np.asarray(other)
    _require_comparable(formula, draws.shape[1:])
    if draws.ndim == 0 or len(draws) < 2 * _N_BATCHES:
        raise ValueError(f"a Monte Carlo check needs at least {2 * _N_BATCHES} draws")
    # A rare event may never have been seen, so its error is no less than the formula implies.
    binomial = np.abs(formula * (1 - formula)) / len(draws) if draws.dtype == bool else 0
    if correlated:
        draws = np.array([batch.mean(axis=0) for batch in np.array_split(draws, _N_BATCHES)])
    mean = draws.mean(axis=0, dtype=float)
    error = np.sqrt(np.maximum(draws.var(axis=0, ddof=1, dtype=float) / len(draws), binomial))
    z = stats.t.isf(FALSE_ALARM / (2 * formula.size), len(draws) - 1)
    tolerance = z * error + 1e-12 * np.abs(formula) + 1e-300
    strain = np.nan_to_num(np.abs(mean - formula) / tolerance, nan=np.inf)
    if strain.max() <= 1 and tolerance.max() > _WIDEST_TOLERANCE * np.abs(formula).max() > 0:
        raise ValueError(f"a tolerance of {tolerance.max():.2g} proves little: use more draws")
    j = np.argmax(strain >= 0.999 * strain.max())
    route = "Markov chain" if correlated else "Monte Carlo"
    values = f"formula {formula.flat[j]:.4g}, {route} {mean.flat[j]:.4g} ± {error.flat[j]:.2g}"
    return _Verdict(strain.max() <= 1, values + _among(formula, "worst"))


def _require_comparable(formula: np.ndarray, shape: tuple[int, ...]) -> None:
    if formula.shape != shape or formula.size == 0:
        raise ValueError(f"cannot hold a formula of shape {formula.shape} against shape {shape}")


def _among(formula: np.ndarray, which: str) -> str:
    return f" ({which} of {formula.size})" if formula.size > 1 else ""
