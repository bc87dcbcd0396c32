"""Each family against a route of its own."""

import numpy as np
import pytest
from scipy import stats

from bnp_tutorial import BetaBernoulli, NormalInverseWishart, NormalKnownVariance
from tests.reference import assert_close, cases


@cases("niw")
def test_reference_values(inputs, outputs):
    prior = NormalInverseWishart(**inputs["prior"])
    posterior = prior.posterior(inputs["x"])
    assert_close(prior.log_marginal(inputs["x"]), outputs["log_evidence"])
    assert_close(posterior.log_predictive(inputs["x_new"]), outputs["log_predictive"])
    for name, value in outputs["posterior"].items():
        assert_close(getattr(posterior, name + "0"), value)


def test_predictive_is_a_multivariate_t():
    X = np.random.default_rng(0).normal(size=(40, 12))
    p = NormalInverseWishart(0, 0.5, 14, 2).posterior(X)
    df = p.nu0 - 12 + 1
    student = stats.multivariate_t(p.mu0, p.psi0 * (p.kappa0 + 1) / (p.kappa0 * df), df)
    assert_close(p.log_predictive(X), student.logpdf(X))


def test_known_variance_marginal_is_one_joint_normal():
    x = [0.3, -1, 2, 2.2]
    joint = stats.multivariate_normal(np.full(4, 1), 0.5**2 * np.eye(4) + 3**2)
    assert_close(NormalKnownVariance(0.5, 1, 3).log_marginal(x), joint.logpdf(x))


def test_bernoulli_marginal_is_a_beta_binomial():
    expected = stats.betabinom(5, 0.7, 2).logpmf(2) - np.log(10)
    assert_close(BetaBernoulli(0.7, 2).log_marginal([1, 0, 0, 1, 0]), expected)


@pytest.mark.parametrize("family", [NormalInverseWishart(0, 1, 4, 1), NormalKnownVariance(1, 0, 1)])
def test_removing_a_wild_point_is_refused(family):
    X = np.array([[0.1, 0.2], [-0.3, 0.1], [1e9, 1e9]])
    clusters = family.for_data(X).empty_clusters(1, 3)
    for x in X:
        clusters.add(0, x)
    assert np.isnan(clusters.log_predictive_without(0, X[2]))
    assert not clusters.remove(0, X[2])
