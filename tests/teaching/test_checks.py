import numpy as np
import pytest
import sympy

from bnp_tutorial import check, show_source
from bnp_tutorial.processes import restaurant
from bnp_tutorial.teaching.checks import CheckFailed

x = sympy.Symbol("x")
NOISE = np.random.default_rng(0).normal(1, 1, 10_000)


@pytest.mark.parametrize(
    ("right", "wrong", "route"),
    [
        ((x + 1) ** 2, x**2 + 1, {"sympy": x**2 + 2 * x + 1}),
        ((x + 1) ** 9, (x + 1) ** 9 + 1, {"sympy": sympy.expand((x + 1) ** 9)}),
        (0.3, 0.3 + 1e-8, {"enumeration": 0.1 + 0.2}),
        (0, 1e-9, {"enumeration": 1e-17}),
        ([1e-30, 2e-30], [1e-30, 2.001e-30], {"scipy": [1e-30, 2e-30]}),
        (2, 2.0001, {"quadrature": 2 + 1e-7}),
        (2, 2.01, {"optimiser": 2 + 1e-5}),
        (1.9, 2.1, {"below": 2}),
        (1, 1.07, {"monte_carlo": NOISE}),
        (1, 1.07, {"markov_chain": np.repeat(NOISE, 100)}),
        ([0.5, 1e-6], [0.5, 0.01], {"monte_carlo": np.column_stack([NOISE > 1, NOISE > 9])}),
        (1, np.nan, {"enumeration": 1}),
        (1, np.inf, {"enumeration": 1}),
        (1, np.nan, {"monte_carlo": NOISE}),
    ],
)
def test_each_route_passes_the_truth_and_fails_an_error(right, wrong, route, capsys):
    check("eq-a", right, **route)
    printed = capsys.readouterr().out
    assert printed.startswith("✓ eq-a: ") and printed.count("\n") == 1 and len(printed) < 90
    with pytest.raises(CheckFailed, match="eq-a"):
        check("eq-a", wrong, **route)
    assert not capsys.readouterr().out


def test_both_values_are_printed(capsys):
    check("eq-a", 1, monte_carlo=NOISE)
    assert capsys.readouterr().out == "✓ eq-a: formula 1, Monte Carlo 1.006 ± 0.01\n"


def test_a_nan_among_the_draws_fails():
    with pytest.raises(CheckFailed):
        check("eq-a", 1, monte_carlo=[*NOISE, np.nan])


@pytest.mark.parametrize(
    ("formula", "route", "cause"),
    [
        (1, {}, "exactly one"),
        (1, {"guess": 1}, "exactly one"),
        (1, {"scipy": 1, "quadrature": 1}, "exactly one"),
        ([1, 1], {"scipy": 1}, "shape"),
        ([], {"scipy": []}, "shape"),
        (1, {"monte_carlo": NOISE[:20]}, "at least 100"),
        (1, {"monte_carlo": NOISE[:100]}, "proves little"),
    ],
)
def test_checks_that_could_not_fail_are_refused(formula, route, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        check("eq-a", formula, **route)


def test_show_source_reads_a_compiled_kernel_from_its_file():
    source = show_source(restaurant.seat)
    assert source.code.startswith("@kernel\ndef seat(")
    assert source.code in restaurant.__loader__.get_source(restaurant.__name__)
    assert source.code in source._repr_markdown_()
