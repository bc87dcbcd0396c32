"""The first time

Numba compiles each kernel once, says so, and keeps it on disk. These are whole new processes, by
the clock. Missing cells, or another family or prior, compile a variant of their own.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.measure import elapsed, header, row

FIT = "import bnp_tutorial as bnp; bnp.{}(random_state=0).fit(bnp.datasets.load_galaxies())"


def run() -> Iterator[str]:
    yield header("A new process", "First time, s", "Afterwards")
    for name, code in [
        ("`import bnp_tutorial`", "import bnp_tutorial"),
        ("fits the galaxies with `DPMixture`", FIT.format("DPMixture")),
        ("fits them with `VBGaussianMixture`", FIT.format("VBGaussianMixture")),
    ]:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            process = partial(subprocess.check_call, [sys.executable, "-c", code], env=environment)
            yield row(name, f"{elapsed(process, 1):.2f}", f"{elapsed(process):.2f}")
