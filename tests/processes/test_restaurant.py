import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import digamma

import bnp_tutorial as bnp
from bnp_tutorial.processes.restaurant import Restaurant, log_rising
from tests.reference import assert_close, cases

alphas, discounts = st.floats(0.01, 100), st.sampled_from([0, 0.2, 0.9])


@cases("crp", "pitman_yor")
def test_reference_values(inputs, outputs):
    n, labels = inputs["n"], inputs["partition"]
    prior = {"alpha": inputs["alpha"], "discount": inputs.get("discount", 0)}
    log_p = bnp.log_partition_probability(labels, **prior)
    assert_close(log_p, outputs["log_partition_probability"])
    assert_close(bnp.table_count_distribution(n, **prior), outputs["p_num_clusters"])
    assert_close(bnp.expected_tables(n, **prior), outputs["expected_num_clusters"])


@cases("crp")
def test_probability_of_the_table_sizes(inputs, outputs):
    sizes = sorted(np.bincount(inputs["partition"]))
    alike = sum(sorted(np.bincount(z)) == sizes for z in bnp.all_partitions(inputs["n"]))
    log_p = bnp.log_partition_probability(inputs["partition"], inputs["alpha"]) + np.log(alike)
    assert_close(log_p, outputs["log_block_size_multiset_probability"])


@given(alphas, discounts, st.integers(1, 6))
def test_partitions_sum_to_one(alpha, discount, n):
    logs = [
        bnp.log_partition_probability(z, alpha, discount=discount) for z in bnp.all_partitions(n)
    ]
    assert np.exp(logs).sum() == pytest.approx(1)


@given(alphas, discounts, st.integers(1, 30), st.integers(1, 30))
def test_split_odds_are_a_difference_of_log_probabilities(alpha, discount, left, right):
    prior = Restaurant(alpha, discount)
    expected = prior.log_probability([4, left, right]) - prior.log_probability([4, left + right])
    assert prior.log_split_odds(left, right, 2) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("alpha", "discount"), [(1.5, 0), (0.7, 0.4), (-0.3, 0.6)])
def test_seating_follows_the_partition_probability(alpha, discount):
    partitions = bnp.all_partitions(5)
    tables = bnp.seat_customers(5, alpha, discount=discount, size=100_000, random_state=0)
    exact = [bnp.log_partition_probability(z, alpha, discount=discount) for z in partitions]
    bnp.check("seating", np.exp(exact), monte_carlo=(tables[:, None] == partitions).all(axis=2))


def test_urn_ties_as_the_restaurant_does_and_draws_from_the_base():
    values = bnp.draw_from_urn(7, 2, stats.expon(), size=30_000, random_state=0)
    n_distinct = np.array([len(set(row)) for row in values])
    exact = bnp.table_count_distribution(7, 2)
    bnp.check("tables", exact, monte_carlo=n_distinct[:, None] == np.arange(1, 8))
    assert stats.kstest(values[:, -1], stats.expon().cdf).pvalue > 1e-4


def test_large_restaurants_neither_overflow_nor_stall():
    labels = np.repeat([0, 1], 500)
    expected = 2 * math.lgamma(500) - math.lgamma(1001)
    assert bnp.log_partition_probability(labels, 1) == pytest.approx(expected)
    n = 200_000
    chances = bnp.table_count_distribution(n, 5)
    assert chances.sum() == pytest.approx(1)
    assert chances @ np.arange(1, n + 1) == pytest.approx(5 * (digamma(5 + n) - digamma(5)))
    tables = bnp.seat_customers(n, 1e6, random_state=0)
    assert tables.max() == pytest.approx(bnp.expected_tables(n, 1e6), rel=0.01)


@pytest.mark.parametrize("a", [1e-8, 3, 1e5, 1e9, 1e15])
def test_log_rising(a):
    assert log_rising(a, 20) == pytest.approx(np.log(a + np.arange(20)).sum(), rel=1e-13)


def test_labels_may_have_any_names():
    named = bnp.log_partition_probability(["b", "a", "b"], 1)
    assert named == pytest.approx(np.log(1 / 6))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bnp.seat_customers(0, 1), "n must"),
        (lambda: bnp.seat_customers(2.5, 1), "n must"),
        (lambda: bnp.seat_customers(5, 0), "alpha"),
        (lambda: bnp.seat_customers(5, "1"), "alpha"),
        (lambda: bnp.seat_customers(5, -0.5, discount=0.5), "alpha"),
        (lambda: bnp.seat_customers(5, 1, discount=1), "discount"),
        (lambda: bnp.seat_customers(5, 1, random_state=-1), "random_state"),
        (lambda: bnp.seat_customers(10**6, 1, size=10**6), "limit"),
        (lambda: bnp.table_count_distribution(10**8, 1), "limit"),
        (lambda: bnp.seating_probabilities([2, 0], 1), "sizes"),
        (lambda: bnp.seating_probabilities([2.5], 1), "sizes"),
        (lambda: bnp.log_partition_probability([], 1), "labels"),
        (lambda: bnp.draw_from_urn(5, 1, "normal"), "base"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
