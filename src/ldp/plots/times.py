"""Exit times: every method against 1/eps, and the distribution of the sampled ones."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from ldp.asymptotics.times import asymptotic_time
from ldp.engine.case_results import CaseResults
from ldp.plots.style import EPS, INK, METHODS, Drawings, legend_below, panels, text

_MOST_CURVES = 6


def decades(axes: Axes) -> None:
    """Label an axis of log10 values with powers of ten. A logarithmic axis could not hold times past 1e308."""
    low, high = axes.get_ylim()
    if high - low > 2:
        ticks = MaxNLocator(6, integer=True).tick_values(low, high)
    else:
        locator = LogLocator(subs=(1, 2, 5)) if high - low > 0.8 else MaxNLocator(5)
        values = np.asarray(locator.tick_values(10 ** (low % 1), 10 ** (low % 1 + high - low)))
        ticks = low // 1 + np.log10(values[values > 0])
    shown = [tick for tick in ticks if low <= tick <= high]
    axes.set_yticks(shown, [_power_of_ten(tick) for tick in shown])


def _power_of_ten(power: float) -> str:
    if -2 < power < 4 and power % 1:
        return f"{10**power:.4g}"
    exponent, fraction = divmod(round(power, 9), 1)
    return rf"${10**fraction:.4g}\times 10^{{{exponent:g}}}$" if fraction else f"$10^{{{exponent:g}}}$"


def exit_time(case: CaseResults) -> Drawings:
    """Values marked ok, with two standard errors; below, their ratio to the formula or else to the answer."""
    for given in case.exits:
        rows = case.rows("exit_times", given.name).query("status == 'ok'").sort_values("eps", ascending=False)
        if rows.empty:
            continue
        formulas = {
            "refined": case.find("instanton", exit=given.name),
            "learned": case.of_best_network("learned", exit=given.name),
        }
        base = rows.query("method == 'refined'")
        complete = set(base["eps"]) == set(rows["eps"])
        reference = (base if complete else case.rows("answers", given.name)).set_index("eps")["log10_tau"]
        figure, (top, ratio) = panels(rows=2, width=4.4, height=4.9, sharex=True, height_ratios=[2, 1])
        for method, style in METHODS.items():
            if (own := rows[rows["method"] == method]).empty:
                continue
            x, quotient = 1 / own["eps"], 10 ** (own["log10_tau"] - reference[own["eps"]].values)
            look: dict[str, Any] = style | ({"markerfacecolor": "none"} if method == "pde" else {})
            if (formula := formulas.get(method)) is not None:
                look |= {"marker": "_", "markersize": 14} if len(own) == 1 else {}
                top.plot(*_curve(formula, own), **look)
                ratio.plot(x, quotient, **look)
            else:
                top.errorbar(x, own["log10_tau"], 2 * own["rel_error"] / np.log(10), **look)
                ratio.errorbar(x, quotient, 2 * own["rel_error"] * quotient, **look)
        decades(top)
        top.set(ylabel=r"mean exit time, $\tau$", title=f"Exit {text(given.name)}")
        top.legend()
        ratio.set(xlabel=f"$1/{EPS}$", ylabel="ratio to refined" if complete else "ratio to the answer")
        ratio.set_ylim(min(ratio.get_ylim()[0], 0.98), max(ratio.get_ylim()[1], 1.02))
        yield f"exit_time_{given.file}", figure


def _curve(formula: xr.Dataset, rows: pd.DataFrame) -> tuple[np.ndarray, list[float]]:
    x = np.unique(np.linspace(1 / rows["eps"].max(), 1 / rows["eps"].min(), 30))
    return x, [asymptotic_time(formula, 1 / value)["log10_tau"].item() for value in x]


def survival(case: CaseResults) -> Drawings:
    """The share of paths yet to leave. It is a straight line, exp(-t / tau), if exits have no memory."""
    for given in case.exits:
        sampled = case.labelled("monte_carlo", exit=given.name)
        samples = {labels["eps"]: result["times"].values for labels, result in sampled if result["status"] == "ok"}
        if not samples:
            continue
        levels = sorted(samples, reverse=True)
        levels = levels[:: -(-len(levels) // _MOST_CURVES)]
        figure, (axes,) = panels(height=3.4)
        for eps, colour in zip(levels, sns.color_palette("flare", len(levels)), strict=True):
            times = np.sort(samples[eps])
            left = np.unique(np.geomspace(1, len(times), 400).astype(int))
            axes.semilogy(times[-left] / times.mean(), left / len(times), color=colour, label=f"${EPS} = {eps:.3g}$")
        axes.axline((0, 1), (1, np.exp(-1)), color=INK, linestyle="--", linewidth=0.9, label="exponential")
        axes.set(xlabel=r"$t/\tau$", ylabel="share of paths yet to leave", title=f"Exit {text(given.name)}", xlim=0)
        legend_below(figure)
        yield f"survival_{given.file}", figure
