"""The learned V at any points, with its error. It needs no torch.

The network's gradient p leads from a point back to the attractor. The action of that path is the network's value less
the integral of h(x, p) over time. It is an upper bound of V, and its error is of second order in that of p. So that
action is the value given, and the integral of |h| measures its error.
"""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ldp.model.errors import ModelError
from ldp.model.system import System
from ldp.quasipotential.collocation import usable
from ldp.quasipotential.network import Network
from ldp.quasipotential.residual import rms_residual
from ldp.quasipotential.thresholds import KNOWN, LEAVES_BOX
from ldp.quasipotential.uphill import Uphill

_NEAR = 2e-3  # in box widths; from there inwards V is its local quadratic, to about the cube of this
_TOLERANCE = 1e-4  # of the paths; only the small integral of h depends on them


def quasipotential(system: System, network: xr.Dataset, points: ArrayLike) -> xr.Dataset:
    """`V` and its estimated `error` along the leading axes of `points`, whose last axis holds the variables.

    Both are NaN where V is not known: outside the region where it was learned, where the network has no path from the
    attractor, or where the error is too large. In one variable, the last axis may be left out. A DataArray's
    dimensions and coordinates are kept.
    """
    x = _as_points(system, points)
    value, error = _evaluate(system, network, x.values.reshape(-1, system.dim))
    dims, shape = x.dims[:-1], x.shape[:-1]
    return xr.Dataset(
        {
            "V": (dims, value.reshape(shape), {"long_name": "learned quasipotential", "ancillary_variables": "error"}),
            "error": (dims, error.reshape(shape), {"long_name": "estimated error of V"}),
        },
        coords={name: coordinate for name, coordinate in x.coords.items() if x.dims[-1] not in coordinate.dims},
    )


def _as_points(system: System, points: ArrayLike) -> xr.DataArray:
    try:
        values = np.asarray(points, dtype=float)
    except (TypeError, ValueError):
        raise ModelError("points must be an array of numbers, with the variables along its last axis") from None
    if isinstance(points, xr.DataArray):
        x = points.copy(data=values)
        if system.dim == 1 and "variable" not in x.dims:
            x = x.expand_dims("variable", -1)
        x = x.transpose(..., "variable", missing_dims="ignore")
        if "variable" in x.indexes and set(x.indexes["variable"]) == set(system.variables):
            x = x.sel(variable=list(system.variables))
    else:
        if system.dim == 1 and (values.ndim < 2 or values.shape[-1] != 1):
            values = values[..., None]
        x = xr.DataArray(values)
        x = x.rename(dim_0="point") if x.ndim == 2 else x
    if x.shape[-1:] != (system.dim,):
        raise ModelError(
            f"points need the {system.dim} variables along their last axis, but their shape is {np.shape(points)}"
        )
    return x


def _evaluate(system: System, network: xr.Dataset, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value, error = np.full((2, len(x)), np.nan)
    if not np.isfinite(network["weights"]).all():
        return value, error
    flow = Uphill(system, Network.from_dataset(network), network["box"].values)
    held_out = network["held_out"].values
    with np.errstate(all="ignore"):
        inside = usable(system, x) & (flow.outside(x) <= LEAVES_BOX)
        value[inside], error[inside] = path_action(flow, x[inside])
        # A path that is not the most probable one has a small h too. That shows in the residual elsewhere.
        error += rms_residual(system, flow.net, held_out) * np.abs(value)
    known = error <= KNOWN * np.maximum(value, np.median(flow.net.value(held_out)))
    return np.where(known, value, np.nan), np.where(known, error, np.nan)


def path_action(flow: Uphill, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The action of the network's path to each of the points, and the integral of |h| along it. NaN without a path."""

    def rates(y: np.ndarray) -> np.ndarray:
        energy = flow.energy(y)
        return np.stack([energy, np.abs(energy)], axis=-1)

    totals, beginnings = flow.integrals(x, rates, _TOLERANCE, _NEAR)
    offsets = beginnings - flow.system.attractor
    first_stretch = np.vecdot(offsets, np.linalg.solve(flow.system.covariance, offsets.T).T) / 2
    action = first_stretch + flow.net.value(x) - flow.net.value(beginnings) - totals[:, 0]
    return action, totals[:, 1] + 10 * _NEAR * first_stretch
