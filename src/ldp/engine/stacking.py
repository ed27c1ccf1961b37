"""The results of one method for several systems, exits or values of eps, as one Dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr


def stacked(found: Sequence[tuple[dict[str, Any], xr.Dataset]]) -> xr.Dataset:
    """A dimension for each label that differs among them. Shorter arrays are filled up with NaN, or empty text."""
    if len(found) == 1:
        return found[0][1]
    names = dict.fromkeys(name for labels, _ in found for name in labels)
    axes = {name: list(dict.fromkeys(labels.get(name, np.nan) for labels, _ in found)) for name in names}
    axes = {name: values for name, values in axes.items() if len(values) > 1}
    places = [tuple(axes[name].index(labels.get(name, np.nan)) for name in axes) for labels, _ in found]
    datasets = [dataset for _, dataset in found]
    by_place = dict(zip(places, datasets, strict=True))
    sizes = {dim: max(dataset.sizes.get(dim, 0) for dataset in datasets) for each in datasets for dim in each.sizes}

    coords: dict[Any, Any] = dict(axes)
    variables: dict[Any, Any] = {}
    for name in dict.fromkeys(name for dataset in datasets for name in dataset.variables if name not in axes):
        parts = {place: each.variables[name] for place, each in by_place.items() if name in each.variables}
        first = next(iter(parts.values()))
        is_coordinate = any(name in dataset.coords for dataset in datasets)
        is_shared = first.sizes.items() <= sizes.items() and all(part.equals(first) for part in parts.values())
        if is_coordinate and is_shared:
            coords[name] = first
            continue
        shape = [*map(len, axes.values()), *(sizes[dim] for dim in first.dims)]
        is_text = first.dtype.kind in "OU"
        values: Any = np.full(shape, "", dtype=object) if is_text else np.full(shape, np.nan)
        for place, part in parts.items():
            if part.dims == first.dims:
                values[(*place, *map(slice, part.shape))] = part.values
        (coords if is_coordinate else variables)[name] = xr.Variable((*axes, *first.dims), values, first.attrs)
    return xr.Dataset(variables, coords)
