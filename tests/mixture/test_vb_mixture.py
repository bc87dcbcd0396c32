import itertools
import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from bnp_tutorial import BetaBernoulli, NormalInverseWishart, VBGaussianMixture, datasets
from tests.mixture.problems import triangle

X, TRUTH = triangle()
FAITHFUL = datasets.load_faithful().to_numpy()


@pytest.mark.parametrize(("K", "D"), [(1, 2), (1, 32), (3, 3), (8, 16), (20, 2), (12, 32)])
def test_defaults_find_the_true_number(K, D):
    data, truth = datasets.make_sheared_clusters(K, D, random_state=K + D)
    fit = VBGaussianMixture(random_state=0).fit(data)
    assert fit.converged_ and fit.n_clusters_ == len(fit.weights_) == K
    assert adjusted_rand_score(truth, fit.labels_) > 0.999


def test_thin_clusters_side_by_side():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [600, 300, 300])
    data = rng.normal(np.outer(truth, [10, 0, 0, 0]), [1, 30, 30, 30]) @ rng.normal(size=(4, 4))
    assert adjusted_rand_score(truth, VBGaussianMixture(random_state=0).fit_predict(data)) == 1


def test_tight_clusters_far_from_the_centre_keep_their_digits():
    centres = np.array([[0, 0], [1e7, 0], [0, 1e7]])
    data = np.random.default_rng(0).normal(centres[TRUTH])
    base = NormalInverseWishart(0, 1e-20, 4, 1)
    fit = VBGaussianMixture(3, base=base, init=TRUTH).fit(data)
    exact = base.posterior(data[fit.labels_ == 0])
    np.testing.assert_allclose(fit.covariances_[0], exact.psi0 / (exact.nu0 - 3), rtol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_more_columns_than_rows(seed):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1, 2], 10)
    data = rng.normal(5 * rng.normal(size=(3, 100))[truth])
    assert adjusted_rand_score(truth, VBGaussianMixture(random_state=0).fit_predict(data)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_small_clusters_in_many_dimensions(seed):
    data, truth = datasets.make_sheared_clusters(8, 16, n=200, random_state=seed)
    assert adjusted_rand_score(truth, VBGaussianMixture(random_state=0).fit_predict(data)) == 1


@pytest.mark.parametrize("factor", [1, 1e-6])
@pytest.mark.parametrize(
    "data", [X, X.round(), np.tile(X, (5, 1))], ids=["as is", "rounded", "copied"]
)
def test_the_scale_of_survey_weights_does_not_choose_the_number(data, factor):
    weights = np.random.default_rng(0).integers(500, 2000, len(data)) * factor
    fit = VBGaussianMixture(random_state=0).fit(data, sample_weight=weights)
    assert adjusted_rand_score(TRUTH, fit.labels_[:300]) == 1


def test_a_histograms_counts_are_evidence():
    cells, counts = np.unique(triangle(2000)[0].round(), axis=0, return_counts=True)
    fit = VBGaussianMixture(random_state=0).fit(cells, sample_weight=counts)
    assert next(fit.steps(cells, counts)).counts.sum() == pytest.approx(6000)
    assert fit.n_clusters_ == 3


@pytest.mark.parametrize(
    ("K", "weights", "covariance_type", "alpha"),
    list(
        itertools.product([None, 3], ["dirichlet", "stick-breaking"], ["full", "diag"], [None, 1])
    ),
)
def test_every_combination_of_options(K, weights, covariance_type, alpha):
    settings = {"weights": weights, "covariance_type": covariance_type, "alpha": alpha}
    fit = VBGaussianMixture(K, **settings, random_state=0).fit(X)
    assert adjusted_rand_score(TRUTH, fit.labels_) == 1
    assert fit.weights_.sum() == pytest.approx(1)
    np.testing.assert_allclose(fit.means_[fit.labels_[-1]], [5, 8.66], atol=0.3)
    np.testing.assert_allclose(fit.covariances_, [np.eye(2)] * 3, atol=0.35)


def test_moves_remove_a_crowded_start_and_keep_ids():
    states = list(VBGaussianMixture(init=np.arange(300) % 12, random_state=0).steps(X))
    assert len(states[-1].ids) == 3 and "merge" in {state.move for state in states}
    for before, after in itertools.pairwise(states):
        assert len(set(after.ids)) == len(after.ids)
        assert after.move != "update" or (before.ids == after.ids).all()


def test_unused_components_come_last():
    fit = VBGaussianMixture(init=np.eye(8)[2 * TRUTH[50:] + 1], n_components=8).fit(X[50:])
    assert np.bincount(fit.labels_).tolist() == [100, 100, 50]
    assert fit.predict_proba(X).shape == (300, 8) and fit.weights_[3:].max() < 0.01
    assert VBGaussianMixture(5, random_state=0).fit(X[:2]).means_.shape == (5, 2)


@pytest.mark.parametrize("base", [None, NormalInverseWishart([3, 70], 0.5, 4, [1, 60])])
def test_sample_weights_are_repeated_rows(base):
    weights, init = np.random.default_rng(0).integers(0, 4, 272), np.arange(272) % 3
    init[FAITHFUL[:, 0] < 3] = 0
    weighted = VBGaussianMixture(3, base=base, init=init).fit(FAITHFUL, sample_weight=weights)
    repeated = VBGaussianMixture(3, base=base, init=init.repeat(weights))
    repeated.fit(FAITHFUL.repeat(weights, axis=0))
    for name in ["elbo_", "weights_", "means_", "covariances_"]:
        np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name), rtol=1e-6)
    np.testing.assert_allclose(weighted.summary().table, repeated.summary().table)
    assert (weighted.labels_.repeat(weights) == repeated.labels_).all()


def test_restarts_keep_the_best_run():
    data, _ = datasets.make_sheared_clusters(12, 2, n=600, random_state=0)
    rng = np.random.default_rng(0)
    singles = [VBGaussianMixture(7, random_state=rng).fit(data).elbo_ for _ in range(6)]
    assert np.ptp(singles) > 1
    assert VBGaussianMixture(7, n_init=6, random_state=0).fit(data).elbo_ == max(singles)


def test_half_steps_are_the_steps_of_fit():
    model = VBGaussianMixture(3, init=np.arange(272) % 3, alpha=1, max_iter=5, tol=0)
    states = list(model.steps(FAITHFUL))
    state = states[0]
    for expected in states[1:]:
        state = model.m_step(FAITHFUL, model.e_step(FAITHFUL, state), previous=state)
        assert state.elbo == pytest.approx(expected.elbo, rel=1e-9)
    with pytest.warns(ConvergenceWarning):
        model.fit(FAITHFUL)
    assert model.trace_["elbo"].tolist() == [[state.elbo for state in states]]


@pytest.mark.parametrize("K", [None, 3])
def test_a_fit_that_has_not_converged_says_so(K):
    with pytest.warns(ConvergenceWarning, match="Not converged after 37"):
        fit = VBGaussianMixture(K, tol=0, max_iter=37, random_state=0).fit(X)
    assert (fit.n_iter_, fit.converged_) == (37, False)
    assert "Not converged" in repr(fit.summary())


@pytest.mark.parametrize("copies", [1, 1e3, 1e9])
def test_the_stopping_rule_works_at_any_size(copies):
    model = VBGaussianMixture(
        2, base=NormalInverseWishart([3, 70], 0.5, 4, [1, 60]), random_state=0
    )
    fit = model.fit(FAITHFUL, sample_weight=np.full(272, copies))
    assert fit.converged_ and fit.n_iter_ < 20
    assert fit.weights_[0] == pytest.approx(0.644, abs=0.005)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_memory_does_not_grow_as_rows_times_components():
    data = np.random.default_rng(0).normal(size=(200_000, 2))
    model = VBGaussianMixture(100, max_iter=2, random_state=0)
    model.fit(X)  # so that the compiler's memory is not counted
    tracemalloc.start()
    model.fit(data).predict(data), model.score(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 100 * 8 / 4


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": 10**9}, "limit"),
        ({"weights": "uniform"}, "weights must be one of"),
        ({"covariance_type": "tied"}, "covariance_type"),
        ({"alpha": -1}, "alpha"),
        ({"base": BetaBernoulli()}, "base must"),
        ({"base": NormalInverseWishart(mu0=[0, 0, 0])}, "2 column"),
        ({"base": NormalInverseWishart(nu0=0.5)}, "nu0"),
        ({"base": NormalInverseWishart(psi0=[[2, 1], [1, 2]]), "covariance_type": "diag"}, "diag"),
        ({"base": NormalInverseWishart(nu0=0.5), "covariance_type": "diag"}, "nu0"),
        ({"init": [0, 1]}, "init"),
        ({"init": TRUTH, "n_components": 2}, "init has 3"),
        ({"init": np.ones((300, 2))}, "sum to 1"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_parameters_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        VBGaussianMixture(**settings).fit(X)


@pytest.mark.parametrize("weights", [[1, 2], -np.ones(300), np.zeros(300), np.full(300, np.nan)])
def test_bad_sample_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        VBGaussianMixture().fit(X, sample_weight=weights)
