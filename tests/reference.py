"""Exact values worked out apart from the library. The file states its own conventions."""

import json
from pathlib import Path

import numpy as np
import pytest

CASES = json.loads(Path(__file__).with_name("reference_values.json").read_text())["cases"]


def cases(*models):
    """Run a test once for each case of these models, as `inputs` and `outputs`."""
    chosen = [case for case in CASES if case["model"] in models]
    assert chosen
    values = [pytest.param(case["inputs"], case["outputs"], id=case["id"]) for case in chosen]
    return pytest.mark.parametrize(("inputs", "outputs"), values)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=0)


def total_variation(p, q):
    return np.abs(np.subtract(p, q)).sum() / 2
