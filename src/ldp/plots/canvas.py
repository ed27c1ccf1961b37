"""Where a figure is drawn: on a new figure, or on the axes that the user gives."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from ldp.plots.style import STYLE

Where = Axes | Sequence[Axes] | np.ndarray | Figure | None
"""None for a new figure, one Axes for the main panel, several for the panels in turn, or an empty Figure to fill."""

Drawn = Axes | np.ndarray
"""The Axes that was drawn on, or an array of them if there are several."""

_LONE_WIDTH = 4.2
_PANEL_WIDTH = 3.6
_PAGE_WIDTH = 9.6
_PLAIN_NUMBERS = 1e-2, 1e4
"""Outside this range, an axis has a common power of ten."""


class NothingToDraw(ValueError):
    """The results lack what a figure shows. The message says what."""


@contextmanager
def canvas(
    ax: Where, panels: int = 1, height: float = 3.3, width: float | None = None, stacked: Sequence[float] | None = None
) -> Iterator[list[Axes]]:
    """At least one and at most `panels` axes, the main one first. What is labelled on them goes into one legend.

    Panels stand side by side, or above each other with the relative heights `stacked`. Sizes are in inches.
    """
    if ax is not None and not isinstance(ax, Figure):
        axes = _given(ax)[:panels]
        yield axes
        if entries := _entries(axes):
            axes[0].legend(entries.values(), entries.keys(), fontsize="small")
        return
    figure = _shown_figure() if ax is None else ax
    if figure.axes:
        raise ValueError("a Figure given as `ax` must be empty; to draw on its axes, give those")
    with rc_context(STYLE):
        usual_width = _LONE_WIDTH if panels == 1 or stacked else min(_PANEL_WIDTH * panels, _PAGE_WIDTH)
        figure.set_size_inches(width or usual_width, height)
        axes = _panels(figure, panels, stacked)
        yield axes
        _legend_below(figure, _entries(axes))
        _keep_tick_style(figure)


def drawn(axes: list[Axes]) -> Drawn:
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def _given(ax: Any) -> list[Axes]:
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not axes or not all(isinstance(panel, Axes) for panel in axes):
        raise TypeError(f"`ax` must be a Matplotlib Axes, several of them, or an empty Figure; it is {ax!r}")
    return axes


def _shown_figure() -> Figure:
    """A figure that pyplot knows. The first one starts the backend, whose settings a style context would undo."""
    from matplotlib import pyplot

    return pyplot.figure()


def _panels(figure: Figure, count: int, stacked: Sequence[float] | None) -> list[Axes]:
    figure.set_layout_engine("constrained")
    if stacked:
        grid = figure.subplots(count, 1, squeeze=False, sharex=True, height_ratios=stacked)
    else:
        grid = figure.subplots(1, count, squeeze=False)
    for panel in grid.flat:
        panel.locator_params(nbins=5)
    return list(grid.flat)


def _keep_tick_style(figure: Figure) -> None:
    """Ticks are made when a figure is shown, after the style has been put back. They copy the first, so make that."""
    for panel in figure.axes:
        for axis in (panel.xaxis, panel.yaxis):
            formatter = axis.get_major_formatter()
            size = np.abs(axis.get_view_interval()).max()
            if isinstance(formatter, ScalarFormatter) and not _PLAIN_NUMBERS[0] <= size < _PLAIN_NUMBERS[1]:
                formatter.set_useMathText(True)  # for the common power of ten; on every axis it would be slow
            axis.get_major_ticks(1)
            if axis.get_scale() == "log":
                axis.get_minor_ticks(1)


def _entries(axes: list[Axes]) -> dict[str, Any]:
    """The legend's handles, with each label once."""
    entries: dict[str, Any] = {}
    for panel in axes:
        handles, labels = panel.get_legend_handles_labels()
        for label, handle in zip(labels, handles, strict=True):
            entries.setdefault(label, handle)
    return entries


def _legend_below(figure: Figure, entries: dict[str, Any]) -> None:
    """Outside the panels, where no marker can be taken for a part of it, in as few rows as fit."""
    below: Any = "outside lower center"
    columns = len(entries)
    while columns:
        legend = figure.legend(entries.values(), entries.keys(), loc=below, ncols=columns, frameon=False)
        excess = legend.get_window_extent().width / (0.98 * figure.bbox.width)
        if excess <= 1 or columns == 1:
            return
        legend.remove()
        rows = math.ceil(len(entries) / max(int(columns / excess), 1))
        columns = math.ceil(len(entries) / rows)
