import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import bnp_tutorial

ROOT = Path(__file__).parents[1]
FIT = """
import sys, bnp_tutorial as bnp
model = bnp.DPMixture(n_chains=1, n_warmup=0, n_sweeps=10, random_state=0)
print(model.fit(bnp.datasets.load_galaxies()).trace_["n_clusters"])
"""


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_every_public_name_loads():
    for package in [bnp_tutorial, bnp_tutorial.datasets, bnp_tutorial.plots]:
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_the_library_fits_without_the_books_tools():
    block = "import sys; sys.modules.update(matplotlib=None, ipywidgets=None, sympy=None)\n"
    assert python(block + FIT) == python(FIT)


def test_plain_python_gives_the_same_chain_as_compiled_code():
    assert python(FIT, NUMBA_DISABLE_JIT="1") == python(FIT)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "book/reference/library.md",
        "book/reference/relational.md",
        "book/reference/topics.md",
        "book/reference/features.md",
    ],
)
def test_examples_in_the_docs_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_the_lock_covers_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + sum(project["optional-dependencies"].values(), [])
    locked = (ROOT / "requirements.txt").read_text()
    for requirement in map(Requirement, wanted):
        if requirement.name != project["name"]:
            assert f"\n{requirement.name}==" in locked
            assert version(requirement.name) in requirement.specifier
