"""The stable states as a graph: each at its level, with its occupancy, and with the rates between them."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from ldp.engine.case_results import CaseResults
from ldp.plots import labels
from ldp.plots.canvas import Drawn, NothingToDraw, Where, canvas, drawn
from ldp.plots.choices import closest
from ldp.plots.style import BLUE, GREY, INK

_MOST_LABELLED = 16
"""With more arrows than this, their widths alone show the rates."""
_ARC = 0.22
_WIDTHS = 0.6, 2.6


def states(case: CaseResults, ax: Where = None, eps: float | None = None) -> Drawn:
    """At `eps`, by default the least. States stand side by side in their order along the line that best holds them."""
    system = case.system
    if not case.states:
        raise NothingToDraw("the system has no `states`; give it their guesses, or `states: find`")
    table = case.tables["states"]
    level = table["eps"].min() if eps is None else closest(eps, set(table["eps"].dropna()), "states")
    rows = table[table["eps"] == level].set_index("state")
    if rows.empty or rows["level"].isna().any():
        raise NothingToDraw(f"the states' levels are not known: {table['note'].iloc[0]}")
    rows = rows.iloc[_order(np.array([json.loads(text) for text in rows["position"]]) / system.scales)]
    places = {name: np.array([i, height]) for i, (name, height) in enumerate(rows["level"].items())}
    rates = _best_rates(case.tables["rates"], level)
    with canvas(ax, height=3.9, width=min(max(1.6 * len(rows) + 1, 4.2), 9.6)) as axes:
        panel = axes[0]
        areas = 30 + 300 * rows["occupancy"].fillna(0)
        panel.scatter(range(len(rows)), rows["level"], areas, color=BLUE, zorder=3)
        _arrows(panel, rates, places, dict(np.sqrt(areas) / 2))
        panel.set_xticks(range(len(rows)), [_state_label(name, row) for name, row in rows.iterrows()])
        span = np.ptp(rows["level"].to_numpy()) or level
        panel.set(xlim=(-0.4, len(rows) - 0.6), ylim=(-0.35 * span, 1.35 * span), xlabel="state and its occupancy")
        panel.set_yticks([tick for tick in panel.get_yticks() if 0 <= tick <= 1.35 * span])
        panel.set_ylabel(labels.action_axis(system, "level of $V$"))
        unit = labels.per("", labels.unit(system, "time"))
        panel.set_title(f"{labels.with_unit('rates', unit)} at {labels.setting(system, 'eps', level)}")
    return drawn(axes)


def _order(positions: np.ndarray) -> np.ndarray:
    offsets = positions - positions.mean(axis=0)
    line = np.linalg.svd(offsets, full_matrices=False)[2][0]
    return np.argsort(offsets @ line * np.sign(line[np.abs(line).argmax()]), kind="stable")


def _state_label(name: Any, row: pd.Series) -> str:
    if not math.isfinite(row["log10_occupancy"]):
        return labels.literal(name)
    remark = "" if row["status"] == "ok" else " (not ok)"
    return f"{labels.literal(name)}\n{labels.from_logarithm(row['log10_occupancy'])}{remark}"


def _best_rates(table: pd.DataFrame, eps: float) -> pd.DataFrame:
    """For each pair, of the values that are ok if there are any, the one of least error."""
    known = table[(table["eps"] == eps) & np.isfinite(table["log10_rate"])]
    ranked = known.assign(is_doubtful=known["status"] != "ok").sort_values(["is_doubtful", "rel_error"])
    return ranked.drop_duplicates(["from", "to"])


def _arrows(axes: Axes, rates: pd.DataFrame, places: dict[Any, np.ndarray], radii: dict[Any, float]) -> None:
    """Each bends to its own left, so that those of a pair part. Widths follow the logarithms of the rates."""
    logarithms = rates["log10_rate"].to_numpy(float)
    for (_, row), logarithm in zip(rates.iterrows(), logarithms, strict=True):
        start, end = row["from"], row["to"]
        is_ok = row["status"] == "ok"
        arrow = {
            "arrowstyle": "-|>",
            "connectionstyle": f"arc3,rad={-_ARC}",
            "color": INK if is_ok else GREY,
            "linewidth": np.interp(logarithm, [logarithms.min() - 1, logarithms.max() + 1], _WIDTHS),
            "shrinkA": radii[start] + 2,
            "shrinkB": radii[end] + 2,
        }
        axes.annotate("", tuple(places[end]), tuple(places[start]), arrowprops=arrow)
        if len(rates) <= _MOST_LABELLED:
            backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
            look = {"ha": "center", "va": "center", "fontsize": "small", "color": arrow["color"], "bbox": backing}
            axes.annotate(
                labels.from_logarithm(logarithm), (0, 0), xycoords=_apex(axes, places[start], places[end]), **look
            )
    if (rates["status"] != "ok").any():
        axes.plot([], [], color=GREY, label="not ok")


def _apex(axes: Axes, start: np.ndarray, end: np.ndarray) -> Any:
    """The middle of an arc. It is bent on the page, so its place is known only once the figure is laid out."""

    def transform(_: Any) -> Affine2D:
        first, last = axes.transData.transform([start, end])
        across, up = last - first
        return Affine2D().translate(*((first + last) / 2 + _ARC / 2 * np.array([-up, across])))

    return transform
