"""The chapters' numbered equations, and the checks that their stored outputs report."""

import re
from pathlib import Path
from typing import NamedTuple

import nbformat

BOOK = Path(__file__).parents[1]
CLAIM, DEFINITION = "eq-", "def-"


class Equation(NamedTuple):
    label: str
    latex: str


class Check(NamedTuple):
    label: str
    values: str


def chapters() -> list[Path]:
    return sorted(BOOK.glob("[0-9][0-9]_*.ipynb"))


def read(chapter: Path) -> nbformat.NotebookNode:
    return nbformat.read(chapter, as_version=4)


def equations(notebook: nbformat.NotebookNode) -> list[Equation]:
    text = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    displays = re.findall(r"\$\$(.+?)\$\$(?: *\((.+?)\))?", text, flags=re.DOTALL)
    return [Equation(label, latex) for latex, label in displays if label]


def checks(notebook: nbformat.NotebookNode) -> list[Check]:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    return [Check(*found) for found in re.findall(r"^✓ (\S+): (.+)$", printed, flags=re.MULTILINE)]


def unchecked(notebook: nbformat.NotebookNode) -> list[str]:
    """The labels of equations that are not definitions and have no check."""
    checked = {check.label for check in checks(notebook)}
    labels = [equation.label for equation in equations(notebook)]
    return [label for label in labels if not label.startswith(DEFINITION) and label not in checked]


def table_of_checks() -> str:
    """A MyST section for each chapter, with a row for each equation and check."""
    lines = []
    for chapter in chapters():
        notebook = read(chapter)
        title = notebook.cells[0].source.splitlines()[0].lstrip("# ")
        lines += ["", f"## {title}", "", "| Equation | Label | Result |", "|---|---|---|"]
        for label, _ in equations(notebook):
            results = [f"`{check.values}`" for check in checks(notebook) if check.label == label]
            for result in results or ["a definition"]:
                lines.append(f"| {{eq}}`{label}` | `{label}` | {result} |")
    return "\n".join(lines)
