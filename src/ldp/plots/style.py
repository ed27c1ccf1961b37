"""One look for every figure: a journal's column widths, a colour-blind palette, and a fixed style for each method."""

import math
from collections.abc import Iterator
from typing import Any

import seaborn as sns
from matplotlib.animation import Animation
from matplotlib.figure import Figure

Drawings = Iterator[tuple[str, Figure | Animation]]
"""Figures by file name. A function yields none where it has nothing to show."""

COLOURS = sns.color_palette("colorblind")
BLUE, ORANGE, GREEN, RED, PURPLE = COLOURS[:5]
INK, GREY = "0.15", "0.6"
EPS = r"\varepsilon"

METHODS: dict[str, dict[str, Any]] = {
    "refined": {"label": "refined", "color": INK, "linestyle": "-"},
    "learned": {"label": "learned", "color": RED, "linestyle": (0, (4, 3))},
    "pde": {"label": "backward PDE", "color": GREEN, "marker": "s", "markersize": 7, "linestyle": "none"},
    "monte_carlo": {"label": "Monte Carlo", "color": BLUE, "marker": "o", "linestyle": "none"},
    "weighted_ensemble": {"label": "weighted ensemble", "color": ORANGE, "marker": "D", "linestyle": "none"},
}
RECIPES = {"gauss_newton": ("Gauss-Newton", BLUE), "paper": ("paper's recipe", ORANGE)}


def use_style() -> None:
    sizes = {"lines.markersize": 3.5, "lines.linewidth": 1.3, "legend.fontsize": 8, "axes.titlesize": 9.5}
    rest: dict[str, Any] = {"legend.frameon": False, "savefig.dpi": 200, "pdf.fonttype": 42, "errorbar.capsize": 1.5}
    rest |= {"legend.columnspacing": 1.2, "legend.handlelength": 1.7}
    rest |= {"axes.spines.top": False, "axes.spines.right": False, "axes.formatter.limits": (-3, 4)}
    sns.set_theme("paper", "ticks", COLOURS, rc=sizes | rest | {"axes.formatter.use_mathtext": True})


def panels(columns: int = 1, rows: int = 1, width: float = 0, height: float = 0, **grid: Any) -> tuple[Figure, Any]:
    """A figure and a flat array of its axes."""
    size = width or (4.2 if columns == 1 else min(3.6 * columns, 9.6)), height or 3.0 * rows
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **grid).ravel()
    for panel in axes:
        panel.locator_params(nbins=6)
    return figure, axes


def legend_below(figure: Figure) -> None:
    """One legend for all panels, with each label once, in as few rows as fit the figure's width."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    below: Any = "outside lower center"
    for rows in range(1, len(entries) + 1):
        legend = figure.legend(entries.values(), entries.keys(), loc=below, ncols=math.ceil(len(entries) / rows))
        if legend.get_window_extent().width < 0.98 * figure.bbox.width or rows == len(entries):
            return
        legend.remove()


def text(name: object) -> str:
    """A user's name, with nothing in it read as mathematics."""
    return str(name).replace("$", r"\$")
