import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from bnp_tutorial import DPMixture, datasets, plots


@pytest.fixture(scope="module")
def model():
    table = datasets.load_galaxies().rename(columns={"velocity": r"$\nonsense{ in $"})
    return DPMixture(random_state=0).fit(table)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_density_band_draws_the_predictive_under_the_columns_own_name(model, ax):
    grid = np.linspace(5000, 40_000, 200)
    plots.density_band(model, grid, ax=ax).figure.draw_without_rendering()
    assert np.trapezoid(ax.lines[0].get_ydata(), grid) == pytest.approx(1, abs=0.03)
    assert "nonsense" in ax.get_xlabel()


def test_distribution_of_k_sums_to_one(model, ax):
    plots.n_clusters_distribution(model, ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_coclustering_matrix_follows_the_order(model, ax):
    plots.coclustering_matrix(model, order=np.arange(82)[::-1], ax=ax)
    assert (ax.images[0].get_array() == model.coclustering()[::-1, ::-1]).all()


@pytest.mark.parametrize("D", [1, 2, 5, 300])
def test_clusters_stay_apart_in_any_dimension(ax, D):
    labels = np.repeat([0, 1], 30)
    table = pd.DataFrame(np.random.default_rng(0).normal(10 * labels[:, None], size=(60, D)))
    table.iloc[0, 0] = np.nan
    plots.clusters(table.add_prefix(r"$\nonsense{ $"), labels, ax).figure.draw_without_rendering()
    left, right = sorted((dots.get_offsets()[:, 0] for dots in ax.collections), key=np.mean)
    assert len(left) == len(right) == 30 and left.max() < right.min()


def test_trace_has_a_line_for_each_chain(model, ax):
    assert len(plots.trace(model, "alpha", ax).lines) == 4
    with pytest.raises(ValueError, match="no 'beta'"):
        plots.trace(model, "beta", ax)
