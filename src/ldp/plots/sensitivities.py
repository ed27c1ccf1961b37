"""Which parameter matters most."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ldp.engine.case_results import CaseResults, ExitName
from ldp.plots import labels
from ldp.plots.canvas import Drawn, NothingToDraw, Where, canvas, drawn
from ldp.plots.choices import closest
from ldp.plots.style import INK, method_style

_MOST_PARAMETERS = 20
_BAR_SPACE = 0.7
"""The share of a parameter's row that its bars fill."""


def sensitivities(case: CaseResults, given: ExitName, ax: Where = None, eps: float | None = None) -> Drawn:
    """The elasticities at one eps, largest first: by default at the eps where most are ok, and then the least."""
    system = case.system
    rows = _rows(case, given)
    counts = (rows["status"] == "ok").groupby(rows["eps"]).sum()
    level = counts.idxmax() if eps is None else closest(eps, list(counts.index), "sensitivities")
    rows = rows[rows["eps"] == level]
    ranked = _ranked(rows)
    shown = ranked[:_MOST_PARAMETERS]
    methods = list(dict.fromkeys(rows["method"]))
    thickness = _BAR_SPACE / len(methods)
    with canvas(ax, width=4.8, height=1.6 + 0.14 * len(shown) * (1 + len(methods))) as axes:
        panel = axes[0]
        panel.use_sticky_edges = False
        for i, method in enumerate(methods):
            own = rows[rows["method"] == method].set_index("parameter").reindex(shown)
            places = np.arange(len(shown)) + (i + 0.5) * thickness - _BAR_SPACE / 2
            _bars(panel, own, places, thickness, method_style(method))
        panel.axvline(0, color=INK, linewidth=0.8)
        panel.set_yticks(range(len(shown)), [_row_label(case, rows, name) for name in shown])
        panel.set_ylim(len(shown) - 0.5, -0.5)
        panel.set_xlabel(r"elasticity, $\partial\ln\tau\,/\,\partial\ln$ parameter")
        part = [f"{len(shown)} of {len(ranked)} parameters"] if len(shown) < len(ranked) else []
        panel.set_title(labels.title(case, given, labels.setting(system, "eps", level), *part))
    return drawn(axes)


def _rows(case: CaseResults, given: ExitName) -> pd.DataFrame:
    """Those with a value."""
    if "sensitivities" not in case.tables or (rows := case.rows("sensitivities", given.name)).empty:
        raise NothingToDraw("no sensitivities were asked for; give the system `sensitivities: all`, or a list of names")
    known = rows[np.isfinite(rows["elasticity"].to_numpy(float))]
    if known.empty:
        raise NothingToDraw(f"no method has a sensitivity for the exit '{given.name}': {rows['note'].iloc[0]}")
    return known


def _ranked(rows: pd.DataFrame) -> list[str]:
    """The parameters by the size of their elasticity: of one that is ok, where there is one."""
    trusted_first = rows.sort_values("status", key=lambda status: status != "ok", kind="stable")
    sizes = trusted_first.groupby("parameter", sort=False)["elasticity"].first().abs()
    return list(sizes.sort_values(ascending=False, kind="stable").index)


def _bars(axes: Axes, rows: pd.DataFrame, places: np.ndarray, thickness: float, style: dict[str, Any]) -> None:
    """Filled where the value is ok, and open where it is not."""
    values = rows["elasticity"].to_numpy(float)
    is_ok = (rows["status"] == "ok").to_numpy()
    is_doubtful = np.isfinite(values) & ~is_ok
    if is_ok.any():
        axes.barh(places[is_ok], values[is_ok], thickness, color=style["color"], label=style["label"])
    if is_doubtful.any():
        look = {"fill": False, "edgecolor": style["color"], "linewidth": 0.8, "label": f"{style['label']}, not ok"}
        axes.barh(places[is_doubtful], values[is_doubtful], thickness, **look)


def _row_label(case: CaseResults, rows: pd.DataFrame, parameter: str) -> str:
    """A parameter that is zero has no elasticity, however much it matters, so its row gives the derivative."""
    system = case.system
    if parameter not in system.parameters:
        return labels.name(system, parameter)
    setting = labels.setting(system, parameter, system.parameters[parameter])
    slope = rows[rows["parameter"] == parameter]["d_log_tau"].iloc[0]
    if system.parameters[parameter] == 0 and slope != 0:
        return f"{setting}\n" + rf"(slope of $\ln\tau$: {slope:.3g})"
    return setting
