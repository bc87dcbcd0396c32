import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bnp_tutorial import break_sticks, break_sticks_until, check


@given(st.floats(-8, 6), st.integers(1, 200), st.integers(0, 1000))
def test_weights_and_leftover_sum_to_one(log_alpha, n_sticks, seed):
    sticks = break_sticks(10**log_alpha, n_sticks, random_state=seed)
    assert np.isfinite(sticks.log_weights).all()
    assert sticks.weights.sum() + sticks.leftover == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("discount", [0, 0.4])
def test_fractions_are_beta(discount):
    weights = break_sticks(2, 3, discount=discount, size=20_000, random_state=0).weights
    third = weights[:, 2] / (1 - weights[:, :2].sum(axis=1))
    assert stats.kstest(third, stats.beta(1 - discount, 2 + 3 * discount).cdf).pvalue > 1e-4


@pytest.mark.parametrize("alpha", [1e-8, 0.1, 5, 1000, 1e6])
def test_breaking_stops_at_the_first_small_enough_leftover(alpha):
    sticks = break_sticks_until(alpha, 0.01, random_state=0)
    assert np.isfinite(sticks.log_weights).all()
    assert sticks.leftover <= 0.01 < sticks.leftover + sticks.weights[-1]
    assert sticks.weights.sum() + sticks.leftover == pytest.approx(1, abs=1e-9)


def test_number_of_sticks_is_one_more_than_a_poisson():
    rng = np.random.default_rng(0)
    counts = [len(break_sticks_until(3, 0.01, random_state=rng).weights) for _ in range(3000)]
    check("sticks", 1 + 3 * np.log(100), monte_carlo=counts)


def test_too_many_atoms_are_refused_with_their_number():
    with pytest.raises(ValueError, match="13,815,510,559 atoms"):
        break_sticks_until(1e9, 1e-6)
    with pytest.raises(ValueError, match="the limit is"):
        break_sticks(1, 10**10)


@pytest.mark.parametrize("leftover", [0, 1, -0.1, np.nan, None])
def test_bad_leftover(leftover):
    with pytest.raises(ValueError, match="leftover"):
        break_sticks_until(1, leftover)
