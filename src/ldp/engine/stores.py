"""Where the results of tasks are kept: in memory, or as files in a results folder."""

import shutil
from pathlib import Path
from typing import Protocol

import xarray as xr

from ldp.engine import netcdf
from ldp.engine.blocks import SavedUnits
from ldp.engine.files import remove_drafts
from ldp.engine.tasks import Task
from ldp.model.results import Store as Units


class Store(Protocol):
    def read(self, task: Task) -> xr.Dataset: ...

    def write(self, task: Task, result: xr.Dataset) -> None: ...

    def units(self, task: Task) -> Units:
        """Where a long task keeps the parts of its work that are finished."""


def _stamped(task: Task, result: xr.Dataset) -> xr.Dataset:
    return netcdf.stamped(result, task.record | {"digest": task.digest})


def read_checked(path: Path, digest: str) -> xr.Dataset:
    result = netcdf.read(path)
    if result.attrs["digest"] != digest:
        raise OSError(f"{path} was made with other settings; run the whole study again, and then read it anew")
    return result


class MemoryStore:
    def __init__(self) -> None:
        self._results: dict[str, xr.Dataset] = {}

    def read(self, task: Task) -> xr.Dataset:
        return self._results[task.output]

    def write(self, task: Task, result: xr.Dataset) -> None:
        self._results[task.output] = _stamped(task, result)

    def units(self, task: Task) -> Units:
        return {}


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, task: Task) -> xr.Dataset:
        return read_checked(self.folder / task.output, task.digest)

    def write(self, task: Task, result: xr.Dataset) -> None:
        path = self.folder / task.output
        remove_drafts(path)
        netcdf.write(_stamped(task, result), path)
        shutil.rmtree(self._scratch(task), ignore_errors=True)

    def units(self, task: Task) -> Units:
        return SavedUnits(self._scratch(task) / task.digest)

    def _scratch(self, task: Task) -> Path:
        path = self.folder / task.output
        return path.with_name(f".{path.name}.resume")
