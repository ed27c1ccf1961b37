"""A fit to paths as it is stored, with its error estimate calibrated on the paths that it has not seen."""

import numpy as np
import xarray as xr

from ldp.landscape.fixed_points import fixed_points_from
from ldp.model.findings import Finding
from ldp.model.system import System
from ldp.quasipotential import causes
from ldp.quasipotential.network import further_variables
from ldp.quasipotential.sheets.recipe import SheetFit
from ldp.quasipotential.surface import Surface
from ldp.quasipotential.thresholds import BEYOND, COVERED, LEAST_FACTOR, LEAST_FLOOR, V_TOLERANCE

_SADDLE_GUESSES = 64  # the training points with the slowest drift
_MARGIN = 0.03  # of the box about the training points, in its widths


def checked(system: System, fitted: SheetFit) -> tuple[xr.Dataset, Finding | None]:
    """The network's variables, and a finding if it misses V on the held-out paths."""
    box = np.stack([fitted.support.min(axis=0), fitted.support.max(axis=0)], axis=1)
    box += _MARGIN * np.outer(np.ptp(box, axis=1), [-1, 1])
    slowness = np.linalg.norm(system.drift(fitted.support) / system.scales, axis=1)
    slowness /= np.linalg.norm((fitted.support - system.attractor) / system.scales, axis=1)
    points, is_stable = fixed_points_from(system, fitted.support[np.argsort(slowness)[:_SADDLE_GUESSES]])
    network = fitted.fit.network.to_dataset(list(system.variables)).assign(
        ceiling=((), fitted.ceiling, {"long_name": "V up to which it was learned"}),
        training_paths=((), fitted.paths, {"long_name": "number of least-action paths solved"}),
        saddles=(("saddle", "variable"), points[~is_stable], {"long_name": "unstable fixed points nearby"}),
        support=(("support_point", "variable"), fitted.support, {"long_name": "some of the training points"}),
        support_sheet=("support_point", fitted.support_sheet, {"long_name": "the sheet that each belongs to"}),
        held_out=(("held_out_point", "variable"), fitted.held_out, {"long_name": "points kept out of training"}),
        box=(("variable", "end"), np.clip(box.T, *system.bounds.T).T, {"long_name": "lower and upper end of the box"}),
    )
    network = network.assign(further_variables("sheet", fitted.sheets) | further_variables("tube", fitted.tubes))
    value, misfit, _ = Surface(system, network).actions(fitted.held_out)
    # Both are actions of paths. Where the network's is the lower, the held-out path was not the most probable one.
    excess = np.nan_to_num(np.maximum(value - fitted.held_out_action, 0), nan=np.inf)
    found = np.isfinite(excess)
    ratios = (excess - LEAST_FLOOR * value)[found] / misfit[found]
    factor = max(LEAST_FACTOR, float(np.quantile(ratios, COVERED))) if found.any() else 1.0
    error = float(np.quantile(excess, COVERED, method="higher")) * BEYOND / fitted.ceiling
    network = network.assign(
        error_factor=((), factor, {"long_name": "error of V over the integral of |h| along its path", "units": "1"}),
        error_floor=((), LEAST_FLOOR, {"long_name": "least relative error of V", "units": "1"}),
        held_out_error=((), error, {"long_name": "error of V on held-out paths, over the barrier", "units": "1"}),
    )
    if error <= V_TOLERANCE:
        return network, None
    how = f"is off by over {error:.1e} of the barrier" if np.isfinite(error) else "has no path from the attractor"
    return network, Finding(causes.ROUGH_FIT, f"at {1 - COVERED:.0%} of the held-out points the network {how}")
