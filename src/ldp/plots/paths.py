"""Most probable paths, from the instanton and from the best network, and the landscape along them."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from ldp.engine.case_results import CaseResults
from ldp.model.system import System
from ldp.plots.plane import mark_fixed_points, name_axes, shade_target, window
from ldp.plots.style import BLUE, COLOURS, GREY, INK, METHODS, RED, Drawings, legend_below, panels, text

_MOST_NAMED = 6
_HIGHER: dict[str, Any] = {"label": "less probable channel", "color": BLUE, "linewidth": 0.9}
_STYLES = METHODS["refined"] | {"label": "instanton"}, METHODS["learned"]


def paths(case: CaseResults) -> Drawings:
    system, box = case.system, window(case)
    for given in case.exits:
        instanton = case.find("instanton", exit=given.name)
        if instanton is None or not instanton.sizes["channel"]:
            continue
        learned = case.of_best_network("learned", exit=given.name)
        drawn = [instanton, *([learned] if learned is not None and learned["status"] == "ok" else [])]
        figure, axes = panels(min(system.dim, 2), height=3.3)
        for result, style in zip(drawn, _STYLES, strict=False):
            for i, (path, action) in enumerate(zip(result["path"].values, result["path_action"].values, strict=True)):
                look = style if i < result["paths"] or result is learned else _HIGHER
                axes[-1].plot(path[:, 0] if system.dim == 1 else _progress(system, path), action, **look)
                if system.dim == 2:
                    axes[0].plot(*path.T, **look)
        along = text(system.variables[0]) if system.dim == 1 else "fraction of the path"
        axes[-1].set(xlabel=along, ylabel="$V$ along the path")
        if system.dim > 2:
            _components(axes[0], system, drawn)
        else:
            shade_target(axes[0], given.target, box)
            axes[0].set_xlim(box[0])
        if system.dim == 2:
            _ends(axes[0], instanton)
            mark_fixed_points(axes[0], case, box)
            name_axes(axes[0], system)
            axes[0].set_ylim(box[1])
        figure.suptitle(f"Most probable path of exit {text(given.name)}", fontsize=10)
        legend_below(figure)
        yield f"paths_{given.file}", figure


def _progress(system: System, path: np.ndarray) -> np.ndarray:
    length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0) / system.scales, axis=1))]
    return length / length[-1]


def _ends(axes: Axes, instanton: xr.Dataset) -> None:
    for point, descent in zip(instanton["exit_point"].values, instanton["descent"].values, strict=True):
        if np.ptp(descent, axis=0).any():
            axes.plot(*descent.T, color=GREY, label="noiseless descent")
        axes.plot(*point, "*", color=RED, markersize=7, markeredgewidth=0, label="exit point", zorder=6)


def _components(axes: Axes, system: System, results: list[xr.Dataset]) -> None:
    """Every variable along the lowest channel: named if they are few, and coloured by position if many."""
    few = system.dim <= _MOST_NAMED
    shades = ScalarMappable(Normalize(1, system.dim), colormaps["viridis"])
    colours: Any = COLOURS if few else shades.to_rgba(np.arange(1, system.dim + 1))
    path = results[0]["path"].values[0]
    for name, values, colour in zip(system.variables, path.T, colours, strict=False):
        axes.plot(_progress(system, path), values, color=colour, label=text(name).lstrip("_") if few else None)
    for learned in results[1:]:
        path = learned["path"].values[0]
        axes.plot(_progress(system, path), path, color=INK, linestyle=METHODS["learned"]["linestyle"], linewidth=0.6)
    if not few:
        axes.figure.colorbar(shades, ax=axes, label="number of the variable", pad=0.02, aspect=25)
    axes.set(xlabel="fraction of the path", ylabel="value of each variable")
