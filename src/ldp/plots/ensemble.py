"""One weighted-ensemble run for each exit: its density, its flux, and the flux of direct simulation."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

from ldp.engine.case_results import CaseResults, ExitName
from ldp.plots.style import BLUE, EPS, INK, ORANGE, Drawings, legend_below, panels, text

_SHOWN_RARITY = 10
"""The barrier / eps of the run that is shown: rare enough to need the method, with a density that fits on a page."""


def _runs(case: CaseResults, variable: str) -> Iterator[tuple[ExitName, float, xr.Dataset]]:
    for given in case.exits:
        runs = {labels["eps"]: run for labels, run in case.labelled("weighted_ensemble", exit=given.name)}
        levels = [eps for eps, run in runs.items() if variable in run and (run[variable] > 0).any()]
        instanton = case.find("instanton", exit=given.name)
        action = math.nan if instanton is None else instanton["action"].item()
        if levels:
            eps = min(levels, key=lambda level: abs(action / level - _SHOWN_RARITY))
            yield given, eps, runs[eps]


def _title(given: ExitName, eps: float) -> str:
    return f"Exit {text(given.name)}, ${EPS} = {eps:.3g}$"


def density(case: CaseResults) -> Drawings:
    """The weights' histogram. In one dimension it stands against the exact density, and its course is animated."""
    for given, eps, run in _runs(case, "density"):
        x, name = run["position"].values, run["position"].attrs["long_name"]
        edges = np.r_[x - (x[1] - x[0]) / 2, x[-1] + (x[1] - x[0]) / 2]
        top = 4 * float(run["density"].max())
        floor = max(float(run["density"].where(run["density"] > 0).min()) / 4, top * math.exp(-3 * _SHOWN_RARITY))
        figure, (axes,) = panels(height=3.4)
        bars = axes.stairs(run["density"], edges, fill=True, color=ORANGE, alpha=0.55, label="weighted ensemble")
        exact = case.find("pde", exit=given.name, eps=eps)
        if exact is not None and "density" in exact and name == case.system.variables[0]:
            axes.plot(exact["position"], exact["density"], color=INK, label="exact")
        axes.set(yscale="log", ylim=(floor, top), xlim=edges[[0, -1]], xlabel=text(name), ylabel="density")
        axes.set_title(_title(given, eps))
        legend_below(figure)
        yield f"ensemble_density_{given.file}", figure
        if case.system.dim == 1:
            yield f"ensemble_density_{given.file}", _animation(figure, bars, run["density_history"])


def _animation(figure: Figure, bars: StepPatch, history: xr.DataArray) -> FuncAnimation:
    title = figure.axes[0].get_title()

    def show(frame: int) -> list[Artist]:
        bars.set_data(history[frame].values)
        return [bars, figure.axes[0].set_title(f"{title}, $t$ = {history['frame'][frame].item():.3g}")]

    return FuncAnimation(figure, show, len(history))


def flux(case: CaseResults) -> Drawings:
    """The flux with its running mean; then the same beside as many walkers with no selection."""
    for given, eps, run in _runs(case, "flux"):
        exact = case.find("pde", exit=given.name, eps=eps)
        for name in ("flux", "direct"):
            figure, (axes,) = panels(width=5.2, height=3.6)
            transient = run["transient"].item()
            if transient > 0:
                axes.axvspan(0, transient, color="0.92", linewidth=0, label="dropped transient")
            _series(axes, run["flux"], transient, ORANGE, "weighted ensemble")
            if name == "direct":
                _series(axes, run["direct_flux"], transient, BLUE, "direct simulation")
            if exact is not None and exact["status"] == "ok":
                axes.axhline(
                    1 / exact["tau"].item(), color=INK, linestyle="--", linewidth=0.9, label=r"$1/\tau$ of the PDE"
                )
            axes.set(xlabel="time", ylabel="flux into the target", title=_title(given, eps), xlim=0)
            _scale(axes, run, name == "direct")
            legend_below(figure)
            yield f"ensemble_{name}_{given.file}", figure


def _series(axes: Axes, series: xr.DataArray, transient: float, colour: tuple[float, ...], label: str) -> None:
    kept = series.where(series["time"] > transient, drop=True)
    axes.plot(series["time"], series, color=colour, linewidth=0.7, alpha=0.7, label=label, clip_on=bool(series.any()))
    axes.plot(
        kept["time"],
        kept.cumsum() / np.arange(1, kept.size + 1),
        color=colour,
        linewidth=2,
        label=f"{label}, running mean",
    )


def _scale(axes: Axes, run: xr.Dataset, direct: bool) -> None:
    """Linear about the steady flux, with zero in view; logarithmic above it if the series reach far higher."""
    steady = float(run["flux"].where(run["time"] > run["transient"]).mean()) or float(run["flux"].max())
    top = float(max(run["flux"].max(), run["direct_flux"].max() if direct else 0))
    if top > 10 * steady:
        axes.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(steady)), linscale=2)
    axes.set_ylim(0, 1.3 * top)
