import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma, logsumexp

from bnp_tutorial import check, dirichlet_log_density, sample_dirichlet, sample_log_dirichlet

concentrations = st.lists(st.floats(0.1, 50), min_size=2, max_size=6)


@given(concentrations)
def test_density_matches_scipy(a):
    points = np.random.default_rng(0).dirichlet(np.ones(len(a)), size=4)
    expected = stats.dirichlet.logpdf(points.T, a)
    np.testing.assert_allclose(dirichlet_log_density(points, a), expected, atol=1e-10)


def test_density_on_an_edge():
    assert dirichlet_log_density([0, 0.5, 0.5], [1, 1, 1]) == pytest.approx(np.log(2))
    assert dirichlet_log_density([0, 0.5, 0.5], [2, 1, 1]) == -np.inf


def test_each_weight_is_beta():
    a = np.array([0.3, 2, 5])
    draws = sample_dirichlet(a, size=20_000, random_state=0)
    for k in range(3):
        assert stats.kstest(draws[:, k], stats.beta(a[k], a.sum() - a[k]).cdf).pvalue > 1e-4


@pytest.mark.parametrize("scale", [1e-3, 1e-8, 1e-100])
def test_tiny_concentrations_pick_corners_in_proportion(scale):
    a = scale * np.array([1, 2, 5])
    logs = sample_log_dirichlet(a, size=50_000, random_state=0)
    assert np.isfinite(logs).all()
    np.testing.assert_allclose(logsumexp(logs, axis=1), 0, atol=1e-12)
    check("mean", a / a.sum(), monte_carlo=np.exp(logs))
    check("mean log", digamma(a) - digamma(a.sum()), monte_carlo=logs)


@pytest.mark.parametrize("a", [[1, 0], [1, -2], [1, np.nan], [1, np.inf], [], 3, ["a", "b"]])
def test_bad_concentration(a):
    with pytest.raises(ValueError, match="concentration"):
        sample_dirichlet(a)


@pytest.mark.parametrize("weights", [[0.5, 0.6], [1.5, -0.5], [1.0], [np.nan, 1]])
def test_points_off_the_simplex(weights):
    with pytest.raises(ValueError, match="weights"):
        dirichlet_log_density(weights, [1, 1])
