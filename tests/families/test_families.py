"""Identities that every family obeys."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnp_tutorial import BetaBernoulli, NormalInverseWishart, NormalKnownVariance, check

PSI = [[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 1.5]]
FAMILIES = [
    NormalInverseWishart(0.5, 0.3, 3, 2),
    NormalInverseWishart([0, 1, -1], 2.0, 9, PSI),
    NormalKnownVariance([0.5, 2], [1, -1], [1, 3]),
    BetaBernoulli([0.5, 2, 1], [1, 0.3, 4]),
]
every_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
seeds = st.integers(0, 1000)


def filled(family, X):
    clusters = family.for_data(X).empty_clusters(2, len(X))
    for x in X:
        clusters.add(1, x)
    return clusters


@every_family
@given(seeds, st.integers(1, 12))
def test_marginal_is_the_chain_of_predictives(family, seed, n):
    X = family.sample(n, random_state=seed)
    terms = [(family.posterior(X[:i]) if i else family).log_predictive(X[[i]]) for i in range(n)]
    assert family.log_marginal(X) == pytest.approx(np.sum(terms), rel=1e-9)


@every_family
@given(seeds, st.integers(2, 12))
def test_leaving_out_and_removing_undo_adding(family, seed, n):
    X = family.sample(n, random_state=seed)
    clusters, expected = filled(family, X), family.posterior(X[1:]).log_predictive(X[:1])[0]
    assert clusters.log_predictive_without(1, X[0]) == pytest.approx(expected, rel=1e-8)
    assert clusters.remove(1, X[0])
    assert clusters.log_predictive(1, X[0]) == pytest.approx(expected, rel=1e-8)
    assert clusters.log_marginal(1) == pytest.approx(family.log_marginal(X[1:]), rel=1e-8)
    clusters.clear(1)
    assert clusters.log_predictive(1, X[0]) == pytest.approx(family.log_predictive(X[:1])[0])


@every_family
def test_predictive_is_the_likelihood_averaged_over_posterior_draws(family):
    X, rng = family.sample(6, random_state=0), np.random.default_rng(0)
    parameters = filled(family, X).sample_parameters(np.ones(100_000, dtype=int), rng)
    likelihoods = np.exp(family.for_data(X).log_likelihood(X, parameters))
    check("predictive", np.exp(family.posterior(X).log_predictive(X)), monte_carlo=likelihoods)


@every_family
def test_samples_follow_the_predictive(family):
    # Importance weights average 1 only if the samples come from the density in the denominator.
    X = family.sample(200_000, random_state=0)
    narrower = family.posterior(X[:2])
    check("weights", 1, monte_carlo=np.exp(narrower.log_predictive(X) - family.log_predictive(X)))


@pytest.mark.parametrize("family", FAMILIES[1:], ids=str)
def test_wrong_number_of_columns(family):
    with pytest.raises(ValueError, match="4 column"):
        family.log_marginal(np.zeros((5, 4)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: NormalInverseWishart(kappa0=0), "kappa0"),
        (lambda: NormalInverseWishart(mu0=[0, np.nan]), "mu0"),
        (lambda: NormalInverseWishart(mu0=[0, 0, 0], nu0=2), "nu0"),
        (lambda: NormalInverseWishart(0, 1, 1, 1).log_marginal(np.eye(3)), "nu0"),
        (lambda: NormalInverseWishart(psi0=-1), "psi0"),
        (lambda: NormalInverseWishart(psi0=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: NormalInverseWishart(psi0=[[1, 0], [0.5, 1]]), "symmetric"),
        (lambda: NormalInverseWishart(psi0=[[1, 0, 0]]), "square"),
        (lambda: NormalInverseWishart(mu0=0).log_marginal([1.0]), "give kappa0, nu0, psi0"),
        (lambda: NormalKnownVariance(sd=0), "sd"),
        (lambda: BetaBernoulli(a=-1), "a must"),
        (lambda: BetaBernoulli().log_marginal([0, 2]), "row 1, column 0 is 2"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
