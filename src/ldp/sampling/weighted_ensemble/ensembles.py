"""Sets of weighted walkers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np


class Ensemble(NamedTuple):
    x: np.ndarray
    weight: np.ndarray
    colour: np.ndarray  # uint32


def pooled(parts: Mapping[str, np.ndarray]) -> Ensemble:
    """One ensemble, of total weight 1, from the `x`, `weight` and `colour` of several that lie along leading axes."""
    x, weight, colour = (parts[name] for name in Ensemble._fields)
    return Ensemble(x.reshape(-1, x.shape[-1]), weight.ravel() / weight.sum(), colour.ravel().astype(np.uint32))


def reweighted(ensemble: Ensemble, shares: np.ndarray) -> Ensemble:
    """With these total weights for the colours, as far as they are known."""
    totals = np.bincount(ensemble.colour, ensemble.weight, len(shares))
    factors = np.divide(shares, totals, out=np.ones(len(shares)), where=(totals > 0) & (shares > 0))
    weight = ensemble.weight * factors[ensemble.colour]
    return ensemble._replace(weight=weight / weight.sum())


def recoloured(ensemble: Ensemble, new_colours: np.ndarray) -> Ensemble:
    """With each colour c replaced by `new_colours[c]`. Walkers for which that is negative are left out."""
    colour = new_colours[ensemble.colour]
    kept = colour >= 0
    return pooled({"x": ensemble.x[kept], "weight": ensemble.weight[kept], "colour": colour[kept]})
