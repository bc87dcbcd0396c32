"""From the estimator's arguments to a checked problem and its start."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bnp_tutorial.arguments import (
    MAX_VALUES,
    as_array,
    as_choice,
    as_count,
    as_labels,
    as_number,
    refuse_above,
)
from bnp_tutorial.families.normal_inverse_wishart import NormalInverseWishart
from bnp_tutorial.families.scale import column_scale, hidden_variance
from bnp_tutorial.mixture.hyperprior import hyperprior_for
from bnp_tutorial.mixture.variational.loop import Fit, Problem, settled, start
from bnp_tutorial.mixture.variational.seeding import k_means_labels
from bnp_tutorial.mixture.variational.weights import WEIGHTS

MAX_FULL_COLUMNS = 2000
_LARGEST_ALPHA = 1e10  # beyond it, the log-gammas in the bound cancel to noise


def pose(
    X: np.ndarray,
    row_weights: np.ndarray,
    weights: str,
    alpha: float | None,
    base: NormalInverseWishart | None,
    covariance_type: str,
) -> Problem:
    """The problem for the rows that have a positive weight."""
    weights_type = WEIGHTS[as_choice("weights", weights, WEIGHTS)]
    alpha = None if alpha is None else as_number("alpha", alpha, above=0, below=_LARGEST_ALPHA)
    base = NormalInverseWishart() if base is None else base
    if not isinstance(base, NormalInverseWishart):
        raise ValueError(f"base must be a NormalInverseWishart, got {base!r}")
    B = D = X.shape[1]
    if as_choice("covariance_type", covariance_type, ["full", "diag"]) == "diag":
        B = 1
        if np.ndim(base.psi0) == 2 and np.triu(base.psi0, k=1).any():
            raise ValueError('covariance_type="diag" needs a diagonal psi0')
    refuse_above(MAX_FULL_COLUMNS, B, "columns", ' unless covariance_type="diag"')
    if not row_weights.all():
        X, row_weights = X[row_weights > 0], row_weights[row_weights > 0]
    scale = column_scale(X, row_weights)
    noise = hidden_variance(X, scale) if base.psi0 is None else np.zeros(D)
    hyperprior = hyperprior_for(base, scale, B, row_weights.sum())
    return Problem(X, row_weights, noise, hyperprior, weights_type, alpha)


def first_fit(
    problem: Problem,
    n_components: int | None,
    init: ArrayLike | None,
    counted: np.ndarray,
    rng: np.random.Generator,
) -> Fit:
    """`init` covers all the user's rows, and `counted` marks those that the problem holds."""
    K = None if n_components is None else as_count("n_components", n_components)
    if init is None:
        given, width = None, 1
    elif np.asarray(init).ndim == 2:
        given = as_responsibilities("init", init, len(counted))[counted]
        width = given.shape[1]
    else:
        given = as_labels("init", init, len(counted))[counted]
        width = given.max() + 1
    K = K or width
    if width > K or (width < K and given is not None and given.ndim == 2):
        raise ValueError(f"init has {width} components, but n_components is {K}")
    size = K * problem.X.shape[1] * problem.hyperprior.B
    refuse_above(MAX_VALUES, size, "numbers for its covariances")
    fit = start(problem, k_means_labels(problem, K, rng) if given is None else given, K)
    # Under its starting values, a learned prior would blur tight clusters at the first E-step.
    return replace(settled(problem, fit), move="start")


def as_row_weights(sample_weight: ArrayLike | None, n: int) -> np.ndarray:
    weights = np.ones(n) if sample_weight is None else as_array("sample_weight", sample_weight)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},), got {weights.shape}")
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must have no negative weight, and not all weights zero")
    return weights


def as_responsibilities(name: str, value: ArrayLike, n: int) -> np.ndarray:
    r = as_array(name, value)
    if r.ndim != 2 or len(r) != n:
        raise ValueError(f"{name} must have shape ({n}, K), got {r.shape}")
    if (r < 0).any() or not np.allclose(r.sum(axis=1), 1, rtol=0, atol=1e-6):
        raise ValueError(f"each row of {name} must be non-negative and sum to 1")
    return r
