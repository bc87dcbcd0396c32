"""Run the benchmarks (all, or those named), and write their sections of the speed page.

A benchmark is a module. Its docstring gives the section's title and method, and `run()` its tables.
"""

import os
import re
import sys
from pathlib import Path

from benchmarks.measure import in_new_process
from benchmarks.section import section

BENCHMARKS = [
    "tables",
    "gibbs",
    "variational",
    "recovery",
    "relational",
    "topics",
    "features",
    "scale",
    "interfaces",
    "chapters",
    "waiting",
]
PAGE = Path(__file__).parents[1] / "book/reference/speed.md"
OPENING = """# Speed and accuracy

`make bench` installs the peers and writes this page; `make bench BENCHMARKS=gibbs` rewrites one
section. Each ratio comes from one run with its peer. Unless a section says otherwise, times are
processor time on one thread, with the code already compiled.
"""


def write(name: str, text: str) -> None:
    parts = re.split(r"^(?=\(speed-\w+\)=)", PAGE.read_text("utf-8"), flags=re.MULTILINE)[1:]
    sections = {part[len("(speed-") : part.index(")")]: part for part in parts} | {name: text}
    ordered = [sections[key].strip() + "\n" for key in BENCHMARKS if key in sections]
    PAGE.write_text("\n".join([OPENING, *ordered]), "utf-8")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"there is no benchmark {sorted(unknown)}, only {BENCHMARKS}")
    os.environ.update(TQDM_DISABLE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for name in sys.argv[1:] or BENCHMARKS:
        write(name, in_new_process(section, name))
