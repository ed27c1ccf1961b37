"""Fields over the state space: the drift and its decomposition, V, and the WKB density."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ldp.engine.case_results import CaseResults
from ldp.plots.plane import instantons, mark_fixed_points, mesh, name_axes, shade_target, window
from ldp.plots.style import BLUE, EPS, GREEN, GREY, INK, RED, Drawings, legend_below, panels, text

_PARTS = (r"gradient part, $-a\nabla V/2$", r"rotation, $l = b + a\nabla V/2$")


def phase_portrait(case: CaseResults) -> Drawings:
    """The flow with its fixed points, targets and paths; beside it, the two parts that the best network finds."""
    system, box = case.system, window(case)
    if system.dim > 2:
        return
    learned = _trained(case) if system.dim == 2 else None
    figure, axes = panels(1 if learned is None else 3, height=3.3)
    if system.dim == 1:
        x = mesh(box, 400)[:, 0]
        axes[0].axhline(0, color=GREY, linewidth=0.6)
        axes[0].plot(x, system.drift(x[:, None]), color=BLUE)
        axes[0].set(xlabel=text(system.variables[0]), ylabel="drift, $b$", xlim=box[0])
    else:
        _streamlines(axes[0], mesh(box, 50), system.drift(mesh(box, 50)), "0.7")
        for path in (path for result in instantons(case) for path in result["path"].values):
            axes[0].plot(*path.T, color=RED, linewidth=1.6, label="most probable path", zorder=4)
        axes[0].set(title="drift, $b$", xlim=box[0], ylim=box[1])
        name_axes(axes[0], system)
    for given in case.exits:
        shade_target(axes[0], given.target, box)
    mark_fixed_points(axes[0], case, box)
    if learned is not None:
        points, covered = learned["position"].values.swapaxes(0, 1), learned.where(learned["covered"])
        parts = covered["drift"] - covered["l"], covered["l"]
        for panel, part, title, colour in zip(axes[1:], parts, _PARTS, (BLUE, GREEN), strict=True):
            panel.contour(*points.transpose(2, 0, 1), covered["V"].T, 8, colors="0.8", linewidths=0.6)
            if np.abs(part).max() > 1e-4 * np.abs(covered["drift"]).max():
                _streamlines(panel, points, part.values.swapaxes(0, 1), colour)
            else:
                title += " (zero)"
            mark_fixed_points(panel, case, np.stack([points[0, 0], points[-1, -1]], axis=1))
            panel.set(title=title)
            name_axes(panel, system)
        axes[1].plot([], [], color="0.8", label="levels of the learned $V$")
    legend_below(figure)
    yield "phase_portrait", figure


def _streamlines(axes: Axes, points: np.ndarray, field: np.ndarray, colour: Any) -> None:
    u, v = np.ma.masked_invalid(field).transpose(2, 0, 1)
    axes.streamplot(points[0, :, 0], points[:, 0, 1], u, v, color=colour, density=0.8, linewidth=0.6, arrowsize=0.7)


def _trained(case: CaseResults) -> xr.Dataset | None:
    """The best network's fields, unless training failed to converge: its picture would mislead."""
    fields, network = case.of_best_network("assess"), case.of_best_network("train")
    if fields is None or network is None or network["status"] != "ok":
        return None
    return fields if fields["V"].where(fields["covered"]).count() > 10 else None


def _map(axes: Axes, case: CaseResults, field: xr.DataArray, title: str, levels: Any = 14, **colours: Any) -> None:
    filled = axes.contourf(field["grid_x"], field["grid_y"], field.T, levels, **colours)
    axes.figure.colorbar(filled, ax=axes, pad=0.02, aspect=25)
    axes.set(title=title)
    axes.locator_params("x", nbins=4)
    name_axes(axes, case.system)
    if case.system.dim > 2:
        axes.figure.suptitle("In the plane through the attractor", fontsize=9)


def quasipotential(case: CaseResults) -> Drawings:
    """The learned V and, where the study gives it, the true V and their difference."""
    if (fields := _trained(case)) is None:
        return
    learned, exact = (fields[name].where(fields["covered"]) for name in ("V", "exact_V"))
    known, difference = bool(exact.count()), learned - exact
    if case.system.dim == 1:
        figure, axes = panels(1 + known)
        if known:
            axes[0].plot(exact["grid_x"], exact, color=INK, label="true")
            axes[1].plot(exact["grid_x"], difference, ".-", color=RED, markersize=2)
            axes[1].set(xlabel=text(case.system.variables[0]), ylabel="learned $V$ minus true $V$")
        axes[0].plot(learned["grid_x"], learned, color=RED, linestyle="--" if known else "-", label="learned")
        axes[0].set(xlabel=text(case.system.variables[0]), ylabel="quasipotential, $V$")
        axes[0].legend()
    else:
        figure, axes = panels(3 if known else 1, height=2.8 if known else 3.3)
        _map(axes[0], case, learned.clip(0), "learned $V$", cmap="mako_r")
        if known:
            _map(axes[1], case, exact, "true $V$", cmap="mako_r")
            largest = float(np.abs(difference).max())
            _map(axes[2], case, difference, "difference", cmap="vlag", vmin=-largest, vmax=largest)
    yield "quasipotential", figure


def wkb_density(case: CaseResults) -> Drawings:
    """The prefactor C, and the stationary density at the study's largest eps."""
    wkb, system = case.find("density"), case.system
    if wkb is None or wkb["status"] != "ok":
        return
    eps = case.tables["answers"]["eps"].max()
    log_density = np.log10(wkb["C"]) - system.dim / 2 * np.log10(eps) - wkb["V"] / eps / np.log(10)
    titles = (
        rf"WKB prefactor, ${EPS}^{{n/2}}\,C(x)$",
        rf"$\log_{{10}}$ of the stationary density at ${EPS} = {eps:.3g}$",
    )
    figure, axes = panels(2)
    top = 1.1 * float(wkb["C"].quantile(0.98))
    if system.dim == 1:
        for panel, field, title in zip(axes, (wkb["C"], log_density), titles, strict=True):
            panel.plot(wkb["grid_x"], field, color=BLUE)
            panel.set(xlabel=text(system.variables[0]), title=title)
        axes[0].set_ylim(0, top)
    else:
        _map(
            axes[0],
            case,
            wkb["C"],
            titles[0],
            cmap="crest",
            levels=MaxNLocator(14).tick_values(0, top),
            extend="max",
        )
        _map(axes[1], case, log_density, titles[1], cmap="rocket_r")
    yield "wkb_density", figure
