import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bnp_tutorial import DirichletProcess, check

NORMAL = stats.norm(0, 1)


def test_draws_satisfy_the_definition():
    rng, edges = np.random.default_rng(0), np.array([-np.inf, -1, 0.3, np.inf])
    process = DirichletProcess(2.5, NORMAL)
    masses = [process.sample(random_state=rng).mass(edges[:-1], edges[1:]) for _ in range(4000)]
    exact = stats.dirichlet(2.5 * np.diff(NORMAL.cdf(edges)))
    check("mean", exact.mean(), monte_carlo=masses)
    check("variance", exact.var(), monte_carlo=(masses - exact.mean()) ** 2)
    np.testing.assert_allclose(process.variance(edges[:-1], edges[1:]), exact.var())


def test_posterior_draws_follow_the_beta_posterior():
    posterior = DirichletProcess(2, NORMAL).posterior([-1, 0.5, 0.5, 2])
    rng = np.random.default_rng(0)
    masses = [posterior.sample(random_state=rng).mass(low=0) for _ in range(2000)]
    assert stats.kstest(masses, stats.beta(1 + 3, 1 + 1).cdf).pvalue > 1e-4
    assert posterior.mean(low=0) == pytest.approx(4 / 6)
    assert posterior.mean(0.4, 0.5) > 2 / 6 > posterior.mean(0.5, 0.6)


def test_posterior_keeps_its_own_copy():
    observations = np.array([3.0, 1.0, 2.0])
    posterior = DirichletProcess(1, NORMAL).posterior(observations)
    before = posterior.mean(high=2)
    assert observations.tolist() == [3, 1, 2]
    observations[:] = 9
    assert posterior.mean(high=2) == before


def test_many_updates_in_a_row_equal_one():
    values, process = np.linspace(-1, 3, 1200), DirichletProcess(0.3, NORMAL)
    at_once = process.posterior(values)
    for value in values:
        process = process.posterior([value])
    assert process.variance(0, 2) == pytest.approx(at_once.variance(0, 2))


def test_a_table_of_one_column_is_a_list_of_values():
    prior = DirichletProcess(1, NORMAL)
    assert prior.posterior(pd.DataFrame({"x": [1, 2]})).mean(1) == prior.posterior([1, 2]).mean(1)


@pytest.mark.parametrize("alpha", [1e-8, 3])
def test_multivariate_base(alpha):
    prior = DirichletProcess(alpha, stats.multivariate_normal([0, 0]))
    for process in [prior, prior.posterior([[1, 2]])]:
        G = process.sample(random_state=0)
        assert G.atoms.shape == (len(G.weights), 2)
        assert G.rvs(5, random_state=0).shape == (5, 2)
    with pytest.raises(ValueError, match="real line"):
        prior.mean(0, 1)


def test_discrete_base():
    G = DirichletProcess(50, stats.poisson(3)).posterior([7, 7]).sample(random_state=0)
    assert (G.atoms % 1 == 0).all()
    assert G.mass() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: DirichletProcess(0, NORMAL), "alpha"),
        (lambda: DirichletProcess(np.inf, NORMAL), "alpha"),
        (lambda: DirichletProcess(1, [1, 2]), "frozen SciPy"),
        (lambda: DirichletProcess(1, stats.norm(0, -1)), "valid parameters"),
        (lambda: DirichletProcess(1, NORMAL).posterior([1, np.nan]), "observations"),
        (lambda: DirichletProcess(1, NORMAL).posterior([[1, 2]]), "shape"),
        (lambda: DirichletProcess(1, NORMAL).mean(2, 1), "low"),
        (lambda: DirichletProcess(1e9, NORMAL).sample(), "atoms"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
