"""Result files: written whole or not at all, and stamped with what made them."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

FORMAT_VERSION = 1
CONVENTION = "dx = b dt + sqrt(eps) sigma dB"
_LIBRARIES = ("ldp", "numpy", "scipy", "sympy", "numba", "torch", "xarray", "netCDF4")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only once the block has succeeded and the data are on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        descriptor = os.open(draft, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        if draft.is_file():
            draft.unlink()


def write(dataset: xr.Dataset, path: Path, record: Mapping[str, Any]) -> None:
    """Store `dataset` with `record`, the resolved settings of the job that made it."""
    stamped = dataset.drop_encoding().assign_attrs(
        Conventions="CF-1.11",
        ldp_format_version=FORMAT_VERSION,
        noise_convention=CONVENTION,
        library_versions=", ".join(f"{name} {version(name)}" for name in _LIBRARIES),
        settings=json.dumps(record, ensure_ascii=False),
        digest=record["digest"],
        **({"seed": str(record["seed"])} if "seed" in record else {}),
    )
    encoding = {name: {"_FillValue": None} for name, values in stamped.coords.items() if values.dtype.kind == "f"}
    with atomically(path) as draft:
        stamped.to_netcdf(draft, engine="netcdf4", encoding=encoding)


def read(path: Path | str) -> xr.Dataset:
    """A result file, whole, in memory."""
    dataset = xr.load_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False)
    if dataset.attrs.get("ldp_format_version", 0) > FORMAT_VERSION:
        raise OSError(f"{path} was written by a newer ldp, in format {dataset.attrs['ldp_format_version']}; upgrade")
    return dataset


def settings(dataset: xr.Dataset) -> dict[str, Any]:
    """The record that `write` stored."""
    return json.loads(dataset.attrs["settings"])
