"""Learning the concentration from the partition, under a Gamma(1, 1) hyperprior."""

import math
from typing import NamedTuple

import numpy as np

from bnp_tutorial.compiled import compiled, compiled_methods
from bnp_tutorial.inference.slice_sampling import slice_step
from bnp_tutorial.processes.restaurant import Restaurant

ALPHA_PRIOR_MEAN = 1.0


@compiled
def log_alpha_prior(alpha: float) -> float:
    return -alpha / ALPHA_PRIOR_MEAN - math.log(ALPHA_PRIOR_MEAN)


@compiled_methods
class LogAlphaPosterior(NamedTuple):
    n: int
    n_clusters: int
    discount: float

    def log_density(self, log_alpha: float) -> float:
        alpha = math.exp(log_alpha)
        log_likelihood = Restaurant(alpha, self.discount).log_openings(self.n, self.n_clusters)
        return log_likelihood + log_alpha_prior(alpha) + log_alpha  # the last is the Jacobian


@compiled
def resample_alpha(
    prior: Restaurant, n: int, n_clusters: int, rng: np.random.Generator
) -> Restaurant:
    target = LogAlphaPosterior(n, n_clusters, prior.discount)
    return Restaurant(math.exp(slice_step(target, math.log(prior.alpha), rng)), prior.discount)
