"""The chapters

Elapsed time in a live kernel, with compiled code already on disk. A frame's time is for drawing and
encoding it.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from benchmarks.measure import header, row

BEFORE = """
import time
chapter_start = time.perf_counter()
import bnp_tutorial
films, shoot = [], bnp_tutorial.Stepper._shoot
bnp_tutorial.Stepper._shoot = lambda *args: films.append(shoot(*args)) or films[-1]
"""
AFTER = """
import gc, resource, time
elapsed = time.perf_counter() - chapter_start
gc.collect()  # or one frame pays for collecting the whole chapter's garbage
def draw_time(film, t):
    start = time.process_time()
    film.frame(t)
    return time.process_time() - start
slowest = max(draw_time(film, t) for film in films for t in range(film.n_frames))
print([elapsed, slowest, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000])
"""


def run() -> Iterator[str]:
    yield header("Chapter", "Seconds", "Peak MB", "Slowest frame, ms")
    for path in sorted(Path(__file__).parents[1].glob("book/*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        before, after = map(nbformat.v4.new_code_cell, [BEFORE, AFTER])
        notebook.cells = [before, *notebook.cells, after]
        NotebookClient(notebook).execute()
        elapsed, slowest, megabytes = json.loads(notebook.cells[-1].outputs[0].text)
        yield row(int(path.name[:2]), f"{elapsed:.0f}", f"{megabytes:.0f}", f"{1000 * slowest:.0f}")
