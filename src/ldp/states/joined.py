"""One landscape over all basins: the least, over the states, of a state's level plus the V from it."""

from collections.abc import Sequence

import numpy as np
import xarray as xr


def joined(parts: Sequence[xr.Dataset], levels: np.ndarray, barriers: np.ndarray) -> xr.Dataset:
    """`parts` hold `V` and `error` from each state, NaN where unknown; `barriers` are (from, to).

    A network knows V only about its own basin. Above the lowest pass into that basin, a path from another state may
    be cheaper by as much as the height above that pass, so the error counts it.
    """
    passes = np.nanmin(np.where(np.eye(len(levels)), np.inf, levels[:, None] + barriers), axis=0)
    values = np.stack([level + part["V"].values for level, part in zip(levels, parts, strict=True)], axis=-1)
    errors = np.stack([part["error"].values for part in parts], axis=-1) + np.maximum(values - passes, 0)
    lowest = np.where(np.isnan(values), np.inf, values).argmin(axis=-1)[..., None]
    value = np.take_along_axis(values, lowest, axis=-1)[..., 0]
    error = np.take_along_axis(errors, lowest, axis=-1)[..., 0]
    return parts[0].copy(data={"V": value, "error": error})
