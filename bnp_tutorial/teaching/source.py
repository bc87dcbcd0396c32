"""Show the library's own code in a chapter, so that text and code cannot drift apart."""

import inspect
import re
import textwrap
from dataclasses import dataclass
from typing import Any

_EXAMPLES = re.compile(r'\n\n +Examples\n +-+\n.*?(?=\n +""")', re.DOTALL)


@dataclass(frozen=True, repr=False)
class Source:
    code: str

    def __repr__(self) -> str:
        return self.code

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.code}\n````"


def show_source(*functions: Any) -> Source:
    """The source of functions, methods or classes. End a notebook cell with it to display it.

    The examples in their docstrings are left out.

    Examples
    --------
    >>> from bnp_tutorial.processes.restaurant import Restaurant
    >>> show_source(Restaurant.join_weight)
    def join_weight(self, size: int) -> float:
        return size - self.discount
    """
    sources = [textwrap.dedent(inspect.getsource(function)).rstrip() for function in functions]
    return Source(_EXAMPLES.sub("", "\n\n\n".join(sources)))
