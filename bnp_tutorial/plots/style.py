"""One look for every figure."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"

# Six of Okabe and Ito's colour-blind-safe colours, then six of Paul Tol's.
_PALETTE = np.array(
    [BLUE, ORANGE, "#009E73", "#E69F00", "#CC79A7", "#56B4E9"]
    + ["#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499"]
)


def use_style() -> None:
    """Give matplotlib the book's look.

    Examples
    --------
    >>> with mpl.rc_context():  # without this line the look lasts
    ...     use_style()
    ...     print(mpl.rcParams["font.size"])
    9.5
    """
    mpl.rcParams["axes.prop_cycle"] = plt.cycler(color=_PALETTE.tolist())
    mpl.rc("figure", figsize=(7.2, 2.8), dpi=130)
    mpl.rc("figure.constrained_layout", use=True)
    mpl.rc("font", size=9.5)
    mpl.rc("axes", titlesize="medium")
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("legend", frameon=False)


def cluster_colours(labels: ArrayLike) -> np.ndarray:
    """A colour for each label, the same in every figure. They repeat after twelve.

    The result has the shape of `labels`.

    Examples
    --------
    >>> cluster_colours([0, 1, 0]).tolist()
    ['#0072B2', '#D55E00', '#0072B2']
    """
    return _PALETTE[np.asarray(labels) % len(_PALETTE)]


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots()[1] if ax is None else ax


def as_text(name: object) -> str:
    """A user's name for something, which matplotlib must not read as mathematics."""
    return str(name).replace("$", r"\$")
