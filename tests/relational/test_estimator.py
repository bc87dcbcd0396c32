"""What the estimator finds with its defaults, and the conventions that it keeps."""

import itertools
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from benchmarks.relational_trials import held_out_precision, is_recovered, sparse_blocks
from bnp_tutorial import InfiniteRelationalModel, datasets, plots

CUBE = datasets.make_blocks(random_state=0)
SHORT = {"n_chains": 1, "n_warmup": 30, "n_sweeps": 20, "random_state": 0}
chains_may_disagree = pytest.mark.filterwarnings("ignore:The chains disagree")


@pytest.mark.parametrize(
    ("sizes", "rates"),
    [
        ([[4] * 4] * 3, [0.8, 0.2, 0]),
        ([[4] * 4] * 3, [0, 1]),
        ([[15] * 4] * 3, [0.8, 0.2, 0]),
        ([[10, 4, 2], [8, 7, 1], [12, 3, 3, 2]], [0.8, 0.2, 0]),
    ],
)
def test_defaults_recover_planted_blocks(sizes, rates):
    R, labels, theta = datasets.make_blocks(sizes, rates, random_state=1)
    model = InfiniteRelationalModel(random_state=0).fit(R)
    assert is_recovered(model, labels)
    assert np.abs(model.theta_[np.ix_(*model.labels_)] - theta[np.ix_(*labels)]).mean() < 0.05
    assert all((np.diff(np.bincount(z)) <= 0).all() for z in model.labels_)


@chains_may_disagree
def test_large_slices_and_clusters_neither_underflow_nor_overflow():
    R, labels, _ = datasets.make_blocks([[250, 200, 210], [700, 600]], np.linspace(0, 1, 30), 1)
    model = InfiniteRelationalModel(**SHORT | {"n_chains": 3}).fit(R)
    assert is_recovered(model, labels)
    assert np.isfinite(model.trace_["log_joint"]).all()


@chains_may_disagree
def test_blocks_that_no_single_axis_reveals_are_found():
    """Now and then one chain misses them. The summary follows the others."""
    z = np.arange(24) % 4
    theta = np.where((z[:, None, None] + z[:, None] + z) % 4 == 0, 0.8, 0.2)
    R = np.random.default_rng(0).binomial(1, theta)
    assert is_recovered(InfiniteRelationalModel(random_state=0).fit(R), [z] * 3)


def test_shared_types_recover_planted_groups():
    rng, z, terms = np.random.default_rng(0), np.arange(40) % 5, np.arange(6) % 2
    R = rng.binomial(1, rng.choice([0.8, 0.1], (5, 5, 2))[np.ix_(z, z, terms)])
    start = [np.zeros(n) for n in R.shape]
    model = InfiniteRelationalModel(types=["person", "person", "term"], init=start, **SHORT)
    assert is_recovered(model.fit(R), [z, z, terms])


def test_sparse_blocks_are_recovered():
    X, labels = sparse_blocks((600, 400, 12), n_clusters=4, n_ones=60_000, seed=0)
    assert is_recovered(InfiniteRelationalModel(**SHORT).fit(X), labels)


@chains_may_disagree
def test_held_out_cells_of_nations_are_predicted():
    assert held_out_precision(datasets.load_nations(), seed=0) > 0.70


@chains_may_disagree
@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_a_relation_without_structure_has_one_block(rate):
    R = np.random.default_rng(0).random((40, 40, 40)) < rate
    model = InfiniteRelationalModel(random_state=0).fit(R)
    assert model.n_clusters_ == (1, 1, 1)
    assert model.theta_.item() == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize("collapsed", [True, False])
@pytest.mark.parametrize(
    ("R", "types"),
    [
        (np.zeros((4, 3)), None),
        (np.ones((3, 3, 2)), [0, 0, 1]),
        (np.ones((1, 1)), [0, 0]),
        (CUBE.R[:1], None),
        (np.full((3, 3), np.nan), [0, 0]),
        (np.where(np.arange(16)[:, None, None] == 0, np.nan, CUBE.R), None),
    ],
)
def test_degenerate_relations_give_finite_results(R, types, collapsed):
    model = InfiniteRelationalModel(types=types, collapsed=collapsed, **SHORT).fit(R)
    chances = model.predict_proba(np.argwhere(np.ones(R.shape)))
    assert ((chances >= 0) & (chances <= 1)).all()
    assert all(np.isfinite(values).all() for values in [*model.trace_.values(), model.theta_])
    assert np.isfinite(model.theta_interval()).all()
    assert np.isfinite(model.summary().table["rate"]).all()


def test_steps_replay_the_first_chain_of_fit():
    model = InfiniteRelationalModel(**SHORT)
    states, by_axis = list(model.steps(CUBE.R)), list(model.steps(CUBE.R, by_axis=True))
    log_joints = [state.log_joint for state in states]
    assert log_joints[31:] == model.fit(CUBE.R).trace_["log_joint"][0].tolist()
    assert log_joints == [state.log_joint for state in by_axis[::3]]
    assert model.best_log_joint_ == max(log_joints)
    assert states[0].n_clusters == (8, 8, 8)
    for before, after in itertools.pairwise(by_axis):
        for axis in {0, 1, 2} - {after.axis}:
            np.testing.assert_array_equal(before.labels[axis], after.labels[axis])


def test_theta_and_its_interval_are_those_of_each_block():
    model = InfiniteRelationalModel(a=2, b=3, **SHORT).fit(CUBE.R)
    low, high = model.theta_interval(0.8)
    for block in np.ndindex(model.n_clusters_):
        cells = CUBE.R[np.ix_(*[z == k for z, k in zip(model.labels_, block)])]
        beta = stats.beta(2 + cells.sum(), 3 + (1 - cells).sum())
        expected = [beta.mean(), beta.ppf(0.1), beta.ppf(0.9)]
        assert [model.theta_[block], low[block], high[block]] == pytest.approx(expected)


def test_the_summary_names_the_telling_blocks():
    model = InfiniteRelationalModel(random_state=0).fit(datasets.make_purchases())
    table = model.summary(n_blocks=20).table
    [garden] = table[table["shop"].str.startswith("hills")].itertuples()
    assert garden.customer.startswith("retiree") and garden.customer.endswith("and 17 more")
    assert garden.rate == pytest.approx(0.7, abs=0.08)
    assert (table["rate"] > 0.15).all()


def test_chains_that_disagree_are_reported():
    model = InfiniteRelationalModel(n_warmup=0, n_sweeps=20, random_state=0)
    with pytest.warns(ConvergenceWarning, match="disagree"):
        model.fit(datasets.load_kinships())
    assert "disagree" in repr(model.summary())


def test_conventions():
    model = InfiniteRelationalModel([1, None, 2], b=1, **SHORT)
    with pytest.raises(NotFittedError):
        model.summary()
    table = datasets.make_purchases()
    copied = pickle.loads(pickle.dumps(clone(model).fit(table)))
    assert copied.labels_["shop"].equals(model.fit(table).labels_[0])
    assert set(model.trace_) == {"log_joint", "n_clusters", "alpha", "a"}
    assert model.trace_["n_clusters"].shape == (1, 20, 3)
    assert [len(np.unique(model.trace_["alpha"][..., d])) for d in range(3)] == [1, 20, 1]
    start = [labels[::-1] for labels in model.labels_]
    first = next(model.set_params(init=start).steps(table))
    assert first.labels["customer"].tolist() == model.labels_["customer"].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": 0}, "alpha must be"),
        ({"alpha": [1, 2]}, "alpha has 2 entries"),
        ({"alpha": [1, 2, 3], "types": [0, 0, 1]}, "must share alpha"),
        ({"a": -1}, "a must be"),
        ({"b": "1"}, "b must be"),
        ({"collapsed": "no"}, "collapsed must be"),
        ({"init": [np.zeros(16)]}, "init must hold"),
        ({"init": [np.zeros(3)] * 3}, r"init\[0\] must hold"),
        ({"n_sweeps": 0}, "n_sweeps must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        InfiniteRelationalModel(**settings).fit(CUBE.R)


def test_too_many_blocks_are_refused():
    X, _ = sparse_blocks((1000,) * 3, n_clusters=2, n_ones=10, seed=0)
    with pytest.raises(ValueError, match="more than 50,000,000 blocks"):
        InfiniteRelationalModel(init=[np.arange(1000)] * 3).fit(X)


def test_the_bundled_relations():
    assert datasets.load_kinships().nunique().tolist() == [104, 104, 25]
    assert datasets.load_nations().nunique().tolist() == [14, 14, 55]


def test_plots_sort_by_the_labels():
    ax = plots.block_matrix([[0, 1], [1, 0]], [[1, 0], [0, 0]], Figure().add_subplot())
    assert ax.images[0].get_array().tolist() == [[1, 0], [0, 1]]
    assert len(ax.lines) == 1
    ax = plots.block_cube(np.ones((2, 2, 2)), ax=Figure().add_subplot(projection="3d"))
    assert len(ax.collections[0].get_facecolor()) == 12  # three sides of four squares
    with pytest.raises(ValueError, match="one array for each axis"):
        plots.block_cube(CUBE.R, CUBE.labels[:2])
