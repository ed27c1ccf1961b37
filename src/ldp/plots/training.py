"""How training went: the errors against the size of the collocation set, and the loss."""

import seaborn as sns

from ldp.engine.case_results import CaseResults
from ldp.plots.style import INK, RECIPES, Drawings, legend_below, panels

_TITLES = {"e_V": "$e_V$ (squared error)", "e_l": "$e_l$ (squared error)", "residual": "held-out residual"}


def errors(case: CaseResults) -> Drawings:
    """Each seed, the median over seeds, and the published values if the study gives any."""
    table, summary = case.tables["errors"], case.tables["error_summary"]
    columns = [name for name in _TITLES if (table[name] > 0).any()]
    if len(table) < 2 or not columns:
        return
    figure, axes = panels(len(columns), height=3.1)
    for panel, name in zip(axes, columns, strict=True):
        for recipe, rows in table.groupby("recipe", sort=False):
            label, colour = RECIPES[recipe]
            panel.plot(rows.groupby("n_points")[name].median(), color=colour)
            panel.plot(rows["n_points"], rows[name], "o", color=colour, label=label)
        if name != "residual" and len(published := summary.dropna(subset=f"{name}_published")):
            points = published.drop_duplicates("n_points").sort_values("n_points")
            panel.plot(
                points["n_points"], points[f"{name}_published"], "x:", color=INK, markersize=5, label="published"
            )
        panel.set(xscale="log", yscale="log", xlabel="collocation points, $N$", ylabel=_TITLES[name])
    legend_below(figure)
    yield "errors", figure


def loss(case: CaseResults) -> Drawings:
    """A panel for each recipe, a colour for each size, a line for each seed."""
    runs = [(labels, network) for labels, network in case.labelled("train") if (network["loss"] > 0).any()]
    recipes = list(dict.fromkeys(labels["recipe"] for labels, _ in runs))
    if not runs:
        return
    sizes = sorted({labels["n_points"] for labels, _ in runs})
    colours = dict(zip(sizes, sns.color_palette("crest", len(sizes)), strict=True))
    figure, axes = panels(len(recipes), height=3.1)
    for labels, network in runs:
        panel, size = axes[recipes.index(labels["recipe"])], labels["n_points"]
        panel.semilogy(network["step"], network["loss"], color=colours[size], linewidth=0.9, label=f"$N$ = {size:,}")
        panel.set(title=RECIPES[labels["recipe"]][0], xlabel="optimiser step", ylabel="loss")
    legend_below(figure)
    yield "loss", figure
