"""Run chapters (all, or those named) and store their outputs as plain text, for nbval to compare.

Figures and steppers are left out: they would swell the repository, and the build redraws them.
"""

import sys
import time
from pathlib import Path

import nbformat
from equations import chapters, read
from kernels import prepare_kernels
from nbclient import NotebookClient


def refresh(chapter: Path) -> None:
    notebook = read(chapter)
    where = {"metadata": {"path": chapter.parent}}
    NotebookClient(notebook, resources=where, record_timing=False, coalesce_streams=True).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data, output.metadata = {"text/plain": output.data["text/plain"]}, {}
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.pop("widgets", None)
    nbformat.write(notebook, chapter)


if __name__ == "__main__":
    prepare_kernels()
    for path in [Path(name) for name in sys.argv[1:]] or chapters():
        start = time.perf_counter()
        refresh(path)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s")
