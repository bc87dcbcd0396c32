"""Coordinate ascent on the evidence lower bound."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from bnp_tutorial.inference.climbing import climb
from bnp_tutorial.mixture.hyperprior import ClusterParameters, Hyperprior
from bnp_tutorial.mixture.normal_wishart import NormalWishart, Statistics
from bnp_tutorial.mixture.variational.passes import Scores, collect, collect_given
from bnp_tutorial.mixture.variational.weights import Weights

EMPTY = 1e-8  # of the total weight: a component with less has nothing to teach the base measure
_SETTLING_STEPS = 20
_TRIAL_ITERATIONS = 25
_HORIZON = 10  # a trial ends when this many more gains like its last would still leave it short


@dataclass(frozen=True, eq=False)
class Problem:
    X: np.ndarray  # (n, D)
    row_weights: np.ndarray  # (n,)
    noise: np.ndarray  # (D,): the variance that rounding has taken out of each column
    hyperprior: Hyperprior
    weights_type: type[Weights]
    alpha: float | None  # None: learned


@dataclass(frozen=True, eq=False)
class Fit:
    """The factors q(pi) and q(mu, Lambda) after an M-step, and the bound there."""

    statistics: Statistics
    entropy: float
    base: NormalWishart
    components: NormalWishart
    weights: Weights
    elbo: float
    ids: np.ndarray  # (K,): a component keeps its id through every move
    move: str = "update"
    stride: float = 2.0  # see `_hurried`


def scores(components: NormalWishart, weights: Weights, noise: np.ndarray) -> Scores:
    """E[log pi_k] + E[log N(x | mu_k, Lambda_k^-1)], as a function of x."""
    K, G, B = components.mean.shape
    D, roots = G * B, components.precision_roots()
    log_height = (components.expected_log_det() - D * np.log(2 * np.pi) - D / components.kappa) / 2
    blur = (roots**2).sum(axis=2).reshape(K, D) @ noise / 2
    offsets = weights.expected_log() + log_height - blur
    return Scores(offsets, components.mean.reshape(K, D), roots.reshape(K, D, B))


def m_step(
    problem: Problem,
    statistics: Statistics,
    entropy: float,
    base: NormalWishart,
    alpha: float,
    ids: np.ndarray,
) -> Fit:
    """The best q(pi) and q(mu, Lambda) for given responsibilities, and the bound that results."""
    weights = problem.weights_type(alpha, statistics.counts)
    components = base.updated(with_noise(statistics, problem.noise))
    elbo = weights.log_marginal() + base.log_marginals(components, weights.counts).sum() + entropy
    # What is learned pays its hyperprior, so that one number rises at every step.
    elbo += problem.hyperprior.log_density(base) + problem.hyperprior.log_width(
        base.nu[0], len(ids)
    )
    elbo += weights.log_hyperprior() if problem.alpha is None else 0
    return Fit(statistics, entropy, base, components, weights, float(elbo), ids)


def iteration(problem: Problem, fit: Fit, keep: np.ndarray | None = None) -> Fit:
    """An E-step and an M-step. `keep` lists the components that may take rows: by default, all."""
    log_rho, ids = scores(fit.components, fit.weights, problem.noise), fit.ids
    if keep is not None:
        log_rho, ids = Scores(*(array[keep] for array in log_rho)), ids[keep]
    statistics, entropy = collect(problem.X, problem.row_weights, log_rho)
    return advance(problem, fit, statistics, entropy, ids)


def advance(
    problem: Problem, fit: Fit, statistics: Statistics, entropy: float, ids: np.ndarray
) -> Fit:
    """An M-step, after a step in whatever priors are learned."""
    updated = m_step(problem, statistics, entropy, *better_priors(problem, fit), ids)
    return _hurried(problem, fit, updated)


def settled(problem: Problem, fit: Fit) -> Fit:
    """Let the learned priors catch up with the statistics, which needs no pass over the rows."""
    for _ in range(_SETTLING_STEPS):
        old, fit = fit, advance(problem, fit, fit.statistics, fit.entropy, fit.ids)
        if fit.elbo - old.elbo < 0.5:
            break
    return fit


def _hurried(problem: Problem, old: Fit, new: Fit) -> Fit:
    """Take a longer step in the base measure if that is better.

    A base that outweighs a cluster's rows mostly hears its own echo, and would only creep.
    """
    if not problem.hyperprior.given.unset or 5 * new.base.nu[0] < new.statistics.counts.mean():
        return new
    base = problem.hyperprior.extrapolated(old.base, new.base, old.stride)
    bold = m_step(problem, new.statistics, new.entropy, base, new.weights.alpha, new.ids)
    if bold.elbo > new.elbo + 1e-6:
        return replace(bold, stride=2 * old.stride)
    return replace(new, stride=max(old.stride / 4, 2))


def pursue(problem: Problem, fit: Fit, target: float) -> Fit:
    """Iterate until the bound passes `target`, or plainly will not."""
    for _ in range(_TRIAL_ITERATIONS):
        if fit.elbo > target:
            break
        previous, fit = fit, iteration(problem, fit)
        if fit.elbo + _HORIZON * (fit.elbo - previous.elbo) < target:
            break
    return fit


def start(problem: Problem, memberships: np.ndarray, K: int) -> Fit:
    """The M-step from labels (n,) or responsibilities (n, K), under the starting priors."""
    statistics = collect_given(problem.X, problem.row_weights, memberships, K, problem.hyperprior.B)
    entropy = problem.row_weights @ entr(memberships).sum(axis=1) if memberships.ndim == 2 else 0.0
    alpha = problem.weights_type.usual_alpha(K) if problem.alpha is None else problem.alpha
    fit = m_step(problem, statistics, entropy, problem.hyperprior.start(), alpha, np.arange(K))
    return replace(fit, move="start")


def better_priors(problem: Problem, fit: Fit) -> tuple[NormalWishart, float]:
    """The base measure and the concentration, with what is learned moved uphill."""
    q, counts, alpha = fit.components, fit.statistics.counts, fit.weights.alpha
    used = counts > EMPTY * counts.sum()
    expected = ClusterParameters(
        q.mean[used],
        q.precision_roots()[used],
        q.expected_log_det()[used].sum(),
        q.mean[0].size * np.sum(1 / q.kappa[used]),
        int(np.sum(~used)),
    )

    def height(log_alpha: float) -> float:
        weights = problem.weights_type(math.exp(log_alpha), counts)
        return weights.log_marginal() + weights.log_hyperprior()

    if problem.alpha is None:
        alpha = math.exp(climb(height, math.log(alpha)))
    return problem.hyperprior.updated(fit.base, expected), alpha


def with_noise(statistics: Statistics, noise: np.ndarray) -> Statistics:
    """A rounded value stands for a small interval, whose variance each row adds to the scatter."""
    N, means, scatters = statistics
    B = means.shape[-1]
    blur = noise.reshape(-1, B, 1) * np.eye(B)
    return Statistics(N, means, scatters + N[:, None, None, None] * blur)
