"""Each public name has an example, which pytest runs as a doctest, and a place on the API page."""

import doctest
import re
from pathlib import Path

import pytest

import bnp_tutorial

PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in [bnp_tutorial, bnp_tutorial.datasets, bnp_tutorial.plots]
    for name in package.__all__
}


@pytest.mark.parametrize("name", [name for name in PUBLIC if callable(PUBLIC[name])])
def test_each_function_and_class_has_an_example_that_uses_it(name):
    examples = doctest.DocTestParser().get_examples(PUBLIC[name].__doc__ or "")
    assert any(name.rpartition(".")[2] in example.source for example in examples)
    assert any(example.want for example in examples)


def test_the_api_page_lists_every_name():
    page = (Path(__file__).parents[1] / "book/reference/api.md").read_text("utf-8")
    entries = re.findall(r"^\.\. (?:auto\w+|data):: (?:bnp_tutorial\.)?([\w.]+)", page, re.M)
    listed = {f"bnp_tutorial.{entry}" for entry in entries}
    modules = re.findall(r"^\.\. automodule:: (\S+)\n +:members:$", page, re.M)
    listed |= {
        name for name in PUBLIC if name.rpartition(".")[0] in modules and callable(PUBLIC[name])
    }
    assert set(PUBLIC) - listed == set()
