"""Pictures of the simplex, of a broken stick and of a discrete measure."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bnp_tutorial.plots.style import BLUE, GREY, axes_or_new, cluster_colours
from bnp_tutorial.processes.dirichlet_process import DiscreteMeasure

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def simplex_frame(ax: Axes | None = None) -> Axes:
    """The triangle of all (pi_1, pi_2, pi_3). At each corner one weight is 1.

    Examples
    --------
    >>> len(simplex_frame().texts)  # a label at each corner
    3
    """
    ax = axes_or_new(ax)
    ax.fill(*_CORNERS.T, facecolor="none", edgecolor=GREY)
    for k, corner in enumerate(_CORNERS + [[0, -0.09], [0, -0.09], [0, 0.07]], start=1):
        ax.text(corner[0], corner[1], rf"$\pi_{k} = 1$", ha="center", va="center")
    ax.set(xlim=(-0.15, 1.15), ylim=(-0.15, 1), aspect="equal")
    ax.set_axis_off()
    return ax


def simplex_points(weights: ArrayLike, ax: Axes | None = None) -> Axes:
    """Weights of shape (m, 3) as dots on a `simplex_frame`.

    Examples
    --------
    >>> ax = simplex_points([[1, 0, 0], [0.5, 0.5, 0]])
    >>> ax.collections[0].get_offsets().tolist()
    [[0.0, 0.0], [0.5, 0.0]]
    """
    ax = simplex_frame() if ax is None else ax
    x, y = (np.asarray(weights) @ _CORNERS).T
    ax.scatter(x, y, s=9, color=BLUE, alpha=0.5, linewidths=0)
    return ax


def stick(weights: ArrayLike, y: float = 0, ax: Axes | None = None) -> Axes:
    """Weights laid end to end along a stick of length 1, at height y. The leftover is grey.

    `weights` has shape (T,).

    Examples
    --------
    >>> len(stick([0.5, 0.3, 0.1]).collections[-1].get_paths())
    3
    """
    ax, ends = axes_or_new(ax), np.cumsum(weights)
    ax.broken_barh([(0, 1)], (y - 0.4, 0.8), color="#DDDDDD", linewidth=0)
    pieces = list(zip(ends - np.asarray(weights), np.asarray(weights)))
    colours = cluster_colours(np.arange(len(ends)))
    ax.broken_barh(pieces, (y - 0.4, 0.8), facecolor=colours.tolist(), linewidth=0)
    return ax


def atoms(measure: DiscreteMeasure, ax: Axes | None = None) -> Axes:
    """A measure on the line, as a spike of its weight at each atom.

    Examples
    --------
    >>> from scipy.stats import norm
    >>> from bnp_tutorial import DirichletProcess
    >>> atoms(DirichletProcess(5.0, norm()).sample(random_state=0)).has_data()
    True
    """
    ax = axes_or_new(ax)
    places, which = np.unique(measure.atoms, return_inverse=True)
    ax.vlines(places, 0, np.bincount(which, measure.weights), color=BLUE, linewidth=1.2)
    return ax
