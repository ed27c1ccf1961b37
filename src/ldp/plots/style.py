"""One look for every figure: a journal's column widths, a colour-blind palette, and a fixed style for each method."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

COLOURS = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161"]
"""The first six of seaborn's `colorblind` palette."""
BLUE, ORANGE, GREEN, RED, PURPLE = COLOURS[:5]
INK = "0.15"
GREY = "0.6"
PALE = "0.92"

METHODS: dict[str, dict[str, Any]] = {
    "refined": {"label": "refined", "color": INK, "linestyle": "-"},
    "learned": {"label": "learned", "color": RED, "linestyle": (0, (4, 3))},
    "pde": {
        "label": "backward PDE",
        "color": GREEN,
        "marker": "s",
        "markersize": 7,
        "markerfacecolor": "none",
        "linestyle": "none",
    },
    "monte_carlo": {"label": "Monte Carlo", "color": BLUE, "marker": "o", "linestyle": "none"},
    "weighted_ensemble": {"label": "weighted ensemble", "color": ORANGE, "marker": "D", "linestyle": "none"},
}
PATH: dict[str, Any] = {"label": "most probable path", "color": RED, "linewidth": 1.6, "zorder": 4}
LANDSCAPE: dict[str, Any] = {"cmap": "YlGnBu_r", "alpha": 0.8}
RECIPES = {"gauss_newton": ("Gauss-Newton", BLUE), "paper": ("paper's recipe", ORANGE)}

STYLE: dict[Any, Any] = {
    # Like most journals' Times; and a PDF embeds it in a fraction of the time that Matplotlib's usual font takes.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titley": 1.0,
    "axes.edgecolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 4),
    "axes.formatter.use_mathtext": False,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "errorbar.capsize": 1.5,
    "legend.fontsize": 9.5,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.9,
}
"""In force while a figure of ldp's own is drawn. On a user's axes, the user's style holds."""


def method_style(method: str) -> dict[str, Any]:
    """How a method is drawn. One that has no style here still shows, under its own name."""
    return METHODS.get(method, {"label": method, "color": PURPLE, "marker": "^", "linestyle": "none"})


def shades(count: int, colormap: str = "plasma") -> list[str]:
    """Colours for ordered curves, from light to dark, and all dark enough for white paper."""
    return [to_hex(colormaps[colormap](place)) for place in np.linspace(0.05, 0.78, count)[::-1]]
