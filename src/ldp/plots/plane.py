"""What figures of the state space share: the region shown, the targets, the fixed points and the paths."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ldp.engine.case_results import CaseResults
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.plots.style import INK, text


def instantons(case: CaseResults) -> list[xr.Dataset]:
    return [result for _, result in case.labelled("instanton")]


def window(case: CaseResults) -> np.ndarray:
    """Lower and upper ends, by variable, of a region that holds every path with a margin."""
    system = case.system
    points = [system.starts, system.attractor[None]]
    action = 0.0
    for result in instantons(case):
        points += [result[name].values.reshape(-1, system.dim) for name in ("path", "descent")]
        action = np.fmax(action, result["action"].item())
    low, high = np.nanmin(np.vstack(points), axis=0), np.nanmax(np.vstack(points), axis=0)
    margin = np.maximum(0.2 * (high - low), 0.7 * np.sqrt(action or 1.0) * system.scales)
    return np.clip(np.stack([low - margin, high + margin], axis=1), system.bounds[:, :1], system.bounds[:, 1:])


def mesh(box: np.ndarray, size: int) -> np.ndarray:
    """Points indexed by (row, column, variable), as Matplotlib's contours and streamlines take them."""
    return np.stack(np.meshgrid(*(np.linspace(low, high, size) for low, high in box)), axis=-1)


def name_axes(axes: Axes, system: System, shown: tuple[int, int] = (0, 1)) -> None:
    axes.set(xlabel=text(system.variables[shown[0]]), ylabel=text(system.variables[shown[1]]))


def shade_target(axes: Axes, target: Target, box: np.ndarray) -> None:
    """The target of a system in one or two dimensions, within `box`."""
    if target.kind == "basin":
        return
    if len(box) == 1:
        x = mesh(box, 1000)[:, 0]
        inside = target.contains(x[:, None])
        axes.fill_between(
            x, 0, 1, where=inside, transform=axes.get_xaxis_transform(), color="0.9", lw=0, label="target"
        )
        return
    points = mesh(box, 200)
    level = np.ma.masked_invalid(target.system.function(target.level)(points))
    if level.max() > 0:
        axes.contourf(*points.transpose(2, 0, 1), level, [0, np.inf], colors=[INK], alpha=0.09, zorder=0)
        axes.contour(*points.transpose(2, 0, 1), level, [0], colors=[INK], linestyles=":", linewidths=0.9)
        axes.fill([], [], color=INK, alpha=0.12, lw=0, label="target")


def mark_fixed_points(axes: Axes, case: CaseResults, box: np.ndarray) -> None:
    """Filled where stable, open where not. In one dimension they lie on the horizontal axis."""
    found = [(case.system.attractor, 0)]
    for result in instantons(case):
        found += zip(result["fixed_points"].values, result["unstable_directions"].values, strict=True)
    for point, unstable in found:
        if ((point >= box[:, 0]) & (point <= box[:, 1])).all():
            label, fill = ("unstable point", "white") if unstable else ("stable point", INK)
            axes.plot(
                *[*point, 0][:2],
                "o",
                markersize=5.5,
                color=INK,
                markerfacecolor=fill,
                label=label,
                zorder=5,
                clip_on=False,
            )
