"""The sampler's base measure, where it is left open: empirical Bayes by a variational fit."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bnp_tutorial.families.family import Family
from bnp_tutorial.families.normal_inverse_wishart import NormalInverseWishart
from bnp_tutorial.families.scale import column_scale, hidden_variance
from bnp_tutorial.mixture.vb_mixture import VBGaussianMixture


def with_learned_base(
    X: np.ndarray, base: Family, rng: np.random.Generator
) -> tuple[np.ndarray, Family]:
    """The table that the sampler should see, and a base with nothing left at None."""
    if not (isinstance(base, NormalInverseWishart) and base.unset):
        return X, base.for_data(X)
    # Any base gives a valid sampler, so one that is still creeping towards its optimum will do.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        learned = VBGaussianMixture(base=base, random_state=rng).fit(X).base_
    if base.psi0 is None:
        # Rank-one updates cannot add this variance to a cluster's scatter, so add it to the data.
        scale, has_ties = column_scale(X), [len(np.unique(column)) < len(X) for column in X.T]
        variance = hidden_variance(X, scale._replace(step=scale.step * has_ties))
        X = X + np.sqrt(12 * variance) * rng.uniform(-0.5, 0.5, X.shape)
    return X, learned
