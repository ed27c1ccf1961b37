"""Finished units of a long task, kept on disk so that it resumes, and passed between the shards of an estimate."""

from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path

import numpy as np
import xarray as xr

from ldp.engine.files import atomically

Unit = dict[str, np.ndarray]


class SavedUnits(MutableMapping[str, Unit]):
    """One file of plain arrays for each key, in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __getitem__(self, key: str) -> Unit:
        try:
            with np.load(self.folder / f"{key}.npz") as arrays:
                return dict(arrays)
        except FileNotFoundError:
            raise KeyError(key) from None

    def __setitem__(self, key: str, unit: Unit) -> None:
        with atomically(self.folder / f"{key}.npz") as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **unit)

    def __delitem__(self, key: str) -> None:
        (self.folder / f"{key}.npz").unlink()

    def __contains__(self, key: object) -> bool:
        return (self.folder / f"{key}.npz").exists()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in self.folder.glob("*.npz"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def packed(units: Mapping[str, Unit]) -> xr.Dataset:
    arrays = [(key, name, array) for key in sorted(units) for name, array in units[key].items()]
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
