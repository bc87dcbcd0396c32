import collections
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

import bnp_tutorial as bnp
from tests.reference import assert_close, cases

matrices = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70))


def left_ordered_forms(n, K):
    histories = list(itertools.product([1, 0], repeat=n))[:-1]
    for columns in itertools.combinations_with_replacement(histories, K):
        yield np.reshape(columns, (K, n)).T


@cases("ibp")
def test_reference_value(inputs, outputs):
    log_p = bnp.log_buffet_probability(inputs["z"], inputs["alpha"])
    assert_close(log_p, outputs["log_lof_probability_of_z"])


@given(st.floats(0.01, 20), st.integers(1, 3), st.integers(0, 3))
def test_the_number_of_dishes_is_poisson(alpha, n, K):
    total = sum(np.exp(bnp.log_buffet_probability(Z, alpha)) for Z in left_ordered_forms(n, K))
    assert total == pytest.approx(stats.poisson.pmf(K, alpha * sum(1 / np.arange(1, n + 1))))


@given(matrices, st.randoms())
def test_orders_do_not_matter(Z, random):
    rows, columns = (random.sample(range(size), size) for size in Z.shape)
    assert np.array_equal(bnp.left_ordered(Z[:, columns]), bnp.left_ordered(Z))
    log_p = bnp.log_buffet_probability(Z, 2)
    assert bnp.log_buffet_probability(Z[rows][:, columns], 2) == pytest.approx(log_p)


@given(matrices)
def test_left_ordered_form_sorts_the_columns_that_are_used(Z):
    used = [column for column in Z.T.tolist() if any(column)]
    assert bnp.left_ordered(Z).T.tolist() == sorted(used, reverse=True)


def test_draws_follow_the_probability():
    rng = np.random.default_rng(0)
    draws = (bnp.serve_customers(3, 0.6, random_state=rng) for _ in range(12_000))
    seen = collections.Counter(bnp.left_ordered(Z).tobytes() for Z in draws)
    forms = [Z for K in range(3) for Z in left_ordered_forms(3, K)]
    counts = [seen[Z.astype(np.int64).tobytes()] for Z in forms]
    chances = np.exp([bnp.log_buffet_probability(Z, 0.6) for Z in forms])
    expected = 12_000 * np.append(chances, 1 - chances.sum())
    assert stats.chisquare([*counts, 12_000 - sum(counts)], expected).pvalue > 1e-4


def test_extreme_concentrations():
    assert bnp.serve_customers(5, 1e-8, random_state=0).shape == (5, 0)
    assert bnp.serve_customers(2, 1e6, random_state=0).sum() == pytest.approx(2e6, rel=0.01)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bnp.serve_customers(0, 1), "n must"),
        (lambda: bnp.serve_customers(5, 0), "alpha"),
        (lambda: bnp.serve_customers(10**9, 1e-9), "limit"),
        (lambda: bnp.serve_customers(1000, 1e9), "limit"),
        (lambda: bnp.left_ordered([0, 1]), "matrix"),
        (lambda: bnp.left_ordered([[0, 2]]), "only 0 and 1, got 2"),
        (lambda: bnp.log_buffet_probability([[np.nan]], 1), "finite"),
        (lambda: bnp.log_buffet_probability([[1]], -1), "alpha"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
