"""Barrier, prefactor and exit time against a swept parameter."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns

from ldp.plots.style import EPS, METHODS, Drawings, panels, text
from ldp.plots.times import decades


def sweep(tables: dict[str, pd.DataFrame], swept: Sequence[str], exits: Sequence[Sequence[str]]) -> Drawings:
    """Against the parameter with the most values; a line for each value of the others. Gaps are rows not ok."""
    along, *others = sorted((f"param_{name}" for name in swept), key=lambda name: -tables["answers"][name].nunique())
    for name, file in exits:
        formulas, answers = (
            tables[key][tables[key]["exit"] == name].sort_values(along) for key in ("prefactors", "answers")
        )
        figure, axes = panels(1 if formulas.empty else 3, height=3.0)
        dots = {"marker": "o"} if answers[along].nunique() < 40 else {}
        for (method, *_), rows in formulas.groupby(["method", *others]):
            good = rows["status"] == "ok"
            axes[0].plot(rows[along], rows["barrier"].where(rows["status"] != "unconverged"), **METHODS[method] | dots)
            axes[1].plot(rows[along], rows["prefactor"].where(good), **METHODS[method] | dots)
        if not formulas.empty:
            axes[0].set_ylabel("barrier, $V^*$")
            axes[1].set_ylabel("prefactor")
            axes[1].set_ylim(bottom=0)
            methods = list(dict.fromkeys(formulas["method"]))
            axes[0].legend([axes[0].plot([], [], **METHODS[method])[0] for method in methods], methods)
        tied = answers["eps"].nunique() > answers.groupby([along, *others]).size().max()  # eps depends on the sweep
        answers = answers.assign(level=answers.groupby([along, *others])["eps"].rank(ascending=False))
        curves = answers.groupby(["level", *others])
        for (key, rows), colour in zip(curves, sns.color_palette("flare", len(curves)), strict=True):
            parts = [f"{text(other[6:])} = {value:g}" for other, value in zip(others, key[1:], strict=True)]
            label = ", ".join(
                [f"level {key[0]:g} of ${EPS}$" if tied else f"${EPS} = {rows['eps'].iloc[0]:.3g}$", *parts]
            )
            axes[-1].plot(
                rows[along], rows["log10_tau"].where(rows["status"] == "ok"), color=colour, label=label, **dots
            )
        decades(axes[-1])
        axes[-1].set_ylabel(r"mean exit time, $\tau$")
        if len(curves) <= 8:
            axes[-1].legend()
        ends = answers[along].agg(["min", "max"]).to_numpy() + np.array([-0.04, 0.04]) * (np.ptp(answers[along]) or 1)
        for panel in axes:
            panel.set(xlabel=text(along.removeprefix("param_")), xlim=ends)
        figure.suptitle(f"Exit {text(name)}", fontsize=10)
        yield f"sweep_{file}", figure
