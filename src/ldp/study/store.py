"""Finished units of a long job, kept on disk so that it resumes, and passed between the shards of an estimate."""

from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path

import numpy as np
import xarray as xr

from ldp.study.netcdf import atomically

Unit = dict[str, np.ndarray]


class FileStore(MutableMapping[str, Unit]):
    """One file of plain arrays for each key in `folder`, over the units that other jobs have `given`."""

    def __init__(self, folder: Path, given: Mapping[str, Unit]) -> None:
        self.folder, self.given = folder, given

    def __getitem__(self, key: str) -> Unit:
        try:
            with np.load(self.folder / f"{key}.npz") as arrays:
                return dict(arrays)
        except FileNotFoundError:
            return self.given[key]

    def __setitem__(self, key: str, unit: Unit) -> None:
        with atomically(self.folder / f"{key}.npz") as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **unit)

    def __delitem__(self, key: str) -> None:
        (self.folder / f"{key}.npz").unlink()

    def own(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.npz"))

    def __iter__(self) -> Iterator[str]:
        return iter({*self.own(), *self.given})

    def __len__(self) -> int:
        return len({*self.own(), *self.given})


def packed(store: FileStore) -> xr.Dataset:
    """The units that this job added, as a Dataset."""
    arrays = [(key, name, array) for key in store.own() for name, array in store[key].items()]
    return xr.Dataset(
        {
            f"array{i}": (
                [f"array{i}_axis{axis}" for axis in range(array.ndim)],
                array,
                {"unit": key, "long_name": name},
            )
            for i, (key, name, array) in enumerate(arrays)
        }
    )


def unpacked(dataset: xr.Dataset) -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for array in dataset.data_vars.values():
        if "unit" in array.attrs:
            units.setdefault(array.attrs["unit"], {})[array.attrs["long_name"]] = array.values
    return units
