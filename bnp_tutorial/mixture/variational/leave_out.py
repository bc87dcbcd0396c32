"""E-steps in which no row gets a vote on where it belongs.

A small component in many dimensions bends to fit each of its rows, and so the ordinary E-step
keeps them wherever they began. Judging a row by the other rows, as the sampler does, frees it.
These steps need not raise the bound, so their result is only a proposal.
"""

import numpy as np
from scipy.special import softmax

from bnp_tutorial.mixture.variational.loop import Fit, Problem, advance, scores
from bnp_tutorial.mixture.variational.passes import collect_given, log_scores

_STEPS = 12
_MOST_ROWS = 5000  # the responsibilities are held as an n x K array
_SETTLED = 0.05  # the largest change in a responsibility


def is_self_confirming(problem: Problem, fit: Fit) -> bool:
    """A row adds about D B / (2 N_k) to its own log responsibility."""
    n, K = len(problem.rows), len(fit.ids)
    return K > 1 and n <= min(_MOST_ROWS, 5 * K * problem.hyperprior.precision.size)


def reassigned(problem: Problem, fit: Fit) -> Fit:
    X = problem.rows.take(slice(None))
    own_weight = 1.0 if problem.row_weights is None else problem.row_weights[:, None]
    r = softmax(log_scores(scores(fit.components, fit.weights, problem.noise), X), axis=1)
    for _ in range(_STEPS):
        current = scores(fit.components, fit.weights, problem.noise)
        log_rho, q, G = log_scores(current, X), fit.components, fit.base.psi.shape[1]
        distance = np.maximum(current.offsets - log_rho, 0) * 2 / (q.nu * G)  # in a mean group
        # Taking the row out shrinks |psi| by this factor, and moves the mean away from it.
        own = np.minimum(r * own_weight, fit.statistics.counts)
        lever = q.kappa / np.maximum(q.kappa - own, fit.base.kappa)
        shrinkage = np.maximum(1 - own * lever * distance, 1e-6)
        log_rho = current.offsets - G / 2 * (
            np.log(shrinkage) + (q.nu - own + 1) * np.log1p(lever**2 * distance / shrinkage)
        )
        old, r = r, (r + softmax(log_rho, axis=1)) / 2  # a full step can swing to and fro
        statistics, entropy = collect_given(problem.rows, problem.row_weights, r, current)
        fit = advance(problem, fit, statistics, entropy, fit.ids)
        if np.abs(r - old).max() < _SETTLED:
            break
    return fit
