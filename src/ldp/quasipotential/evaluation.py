"""The learned V at any points, with its error. It needs no torch."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ldp.model.errors import ModelError
from ldp.model.system import System
from ldp.quasipotential.surface import Surface


def quasipotential(system: System, network: xr.Dataset, points: ArrayLike) -> xr.Dataset:
    """`V` and its estimated `error` along the leading axes of `points`, whose last axis holds the variables.

    Both are NaN where V is not known: outside the region where it was learned, where the network has no path from the
    attractor, or where the error is too large. In one variable, the last axis may be left out. A DataArray's
    dimensions and coordinates are kept.
    """
    x = _as_points(system, points)
    value, error = np.full((2, *x.shape[:-1]), np.nan)
    if np.isfinite(network["weights"]).all():
        value, error, _ = Surface(system, network)(x.values.reshape(-1, system.dim))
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
