"""How training went: the errors against the size of the collocation set, and the loss."""

import numpy as np

from ldp.engine.case_results import CaseResults
from ldp.plots.canvas import Drawn, NothingToDraw, Where, canvas, drawn
from ldp.plots.style import INK, RECIPES, shades

_FEW_STEPS = 20
_MEASURES = {"e_V": "$e_V$ (squared error)", "e_l": "$e_l$ (squared error)", "residual": "held-out residual"}


def errors(case: CaseResults, ax: Where = None) -> Drawn:
    """Each seed, the median over seeds, and the published values if the study gives any."""
    table = case.tables.get("errors")
    measures = [] if table is None else [name for name in _MEASURES if (table[name] > 0).any()]
    if table is None or len(case.labelled("assess")) < 2 or not measures:
        raise NothingToDraw("the errors need two or more networks; give `training` several `n_points` or `seeds`")
    summary = case.tables["error_summary"]
    with canvas(ax, len(measures), height=3.1) as axes:
        for panel, name in zip(axes, measures, strict=False):
            for recipe, rows in table.groupby("recipe", sort=False):
                label, colour = RECIPES[recipe]
                panel.plot(rows.groupby("n_points")[name].median(), color=colour)
                panel.plot(rows["n_points"], rows[name], "o", color=colour, label=label)
            column = f"{name}_published"
            if column in summary and summary[column].notna().any():
                published = summary.groupby("n_points")[column].first().dropna()
                panel.plot(published, "x:", color=INK, markersize=5, label="published")
            panel.set(xscale="log", yscale="log", xlabel="collocation points, $N$", ylabel=_MEASURES[name])
    return drawn(axes)


def loss(case: CaseResults, ax: Where = None) -> Drawn:
    """A panel for each recipe, a colour for each size, a line for each seed."""
    runs = [(run, network) for run, network in case.labelled("train") if (network["loss"].values > 0).any()]
    if not runs:
        raise NothingToDraw("no network was trained; add `learned` to the methods")
    recipes = list(dict.fromkeys(run["recipe"] for run, _ in runs))
    sizes = sorted({run["n_points"] for run, _ in runs})
    colours = dict(zip(sizes, shades(len(sizes), "viridis"), strict=True))
    with canvas(ax, len(recipes), height=3.1) as axes:
        for panel, recipe in zip(axes, recipes, strict=False):
            for run, network in runs:
                if run["recipe"] == recipe:
                    size = run["n_points"]
                    marker = "o" if network["step"].size < _FEW_STEPS else ""
                    label = f"$N$ = {size:,}"
                    panel.plot(
                        network["step"], network["loss"], color=colours[size], linewidth=0.9, label=label, marker=marker
                    )
            panel.set(title=RECIPES[recipe][0], xlabel="optimiser step", ylabel="loss", yscale="log")
            panel.locator_params("x", integer=True)
            if np.ptp(np.log10(panel.get_ylim())) > 2:
                panel.minorticks_off()
    return drawn(axes)
