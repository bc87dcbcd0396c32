import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from bnp_tutorial import all_partitions, seat_customers, variation_of_information
from bnp_tutorial.inference.labels import coclustering, largest_first
from bnp_tutorial.inference.summary_partition import summary_partition
from bnp_tutorial.inference.votes import votes, without_waiting_rooms

labellings = st.lists(st.integers(0, 5), min_size=12, max_size=12).map(np.array)


def mean_distance(labels, draws):
    return np.mean([variation_of_information(labels, draw) for draw in draws])


@given(labellings)
def test_renumbering_keeps_the_partition_and_sorts_by_size(labels):
    renumbered = largest_first(labels)
    sizes = np.bincount(renumbered)
    assert ((labels[:, None] == labels) == (renumbered[:, None] == renumbered)).all()
    assert sizes.min() > 0 and (np.diff(sizes) <= 0).all()
    assert (largest_first(7 - labels) == renumbered).all()


@given(labellings, labellings)
def test_variation_of_information_by_mutual_information(a, b):
    expected = mutual_info_score(a, a) + mutual_info_score(b, b) - 2 * mutual_info_score(a, b)
    assert variation_of_information(a, b) == pytest.approx(expected, abs=1e-12)


def test_coclustering():
    draws = seat_customers(9, 2, size=50, random_state=0)
    expected = (draws[:, :, None] == draws[:, None, :]).mean(axis=0)
    np.testing.assert_allclose(coclustering(draws), expected)
    with pytest.raises(ValueError, match="30,000 rows"):
        coclustering(np.zeros((1, 30_000), dtype=int))


@pytest.mark.parametrize("seed", range(6))
def test_summary_is_the_best_of_all_partitions(seed):
    draws = seat_customers(6, 0.5 + seed, size=12, random_state=seed)
    best = min(mean_distance(labels, draws) for labels in all_partitions(6))
    assert mean_distance(summary_partition(draws), draws) == pytest.approx(best)


def test_summary_finds_a_partition_that_no_draw_has():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [90, 60, 50])
    draws = np.where(rng.random((100, 200)) < 0.1, rng.integers(5, size=(100, 200)), truth)
    assert (summary_partition(largest_first(draws)) == truth).all()


def test_summary_merges_halves_that_no_single_move_would_join():
    split, joined = np.repeat([0, 1, 2], 40), np.repeat([0, 0, 1], 40)
    draws = np.array([joined] * 71)
    draws[::10] = split  # every start of the search
    assert (summary_partition(draws) == joined).all()


def test_a_point_torn_between_clusters_joins_one_and_a_true_loner_stays():
    draws = np.tile([0] * 20 + [1] * 15 + [2] * 10 + [3, 0], (300, 1))
    draws[:, -1] = np.repeat([0, 1, 2], [90, 120, 90])
    assert summary_partition(draws).max() == 4
    labels = without_waiting_rooms(draws, summary_partition(draws))
    assert labels.tolist() == [*draws[0, :-1], 1]
    assert (votes(draws, labels) == labels).mean(axis=0).tolist() == [1] * 46 + [0.4]
