"""What `summary()` returns."""

import html
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A few sentences and a table. Prints as text, and as HTML in a notebook."""

    notes: list[str]
    table: pd.DataFrame

    def __repr__(self) -> str:
        return "\n".join([*self.notes, self.table.to_string(float_format=_number)])

    def _repr_html_(self) -> str:
        notes = "<br>".join(html.escape(note) for note in self.notes)
        table = self.table.to_html(float_format=_number, border=0)
        # The classes keep MathJax away from a "$" in a column's name.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{notes}</p>{table}</div>'


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
