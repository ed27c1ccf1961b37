"""What a rule's script works with. It reads one line of JSON, then its input paths, from standard input."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import xarray as xr

from ldp.study import netcdf
from ldp.study.digests import digest
from ldp.study.failure import attempt, has_failed
from ldp.study.store import FileStore, packed, unpacked

if TYPE_CHECKING:
    from ldp.model.system import System
    from ldp.model.targets import Target

Settings = TypeVar("Settings")


class Job:
    """The settings and inputs of the running job. Its arguments are its number of threads and its output paths."""

    def __init__(self) -> None:
        order, *paths = sys.stdin.read().split("\n")
        self.record: dict[str, Any] = json.loads(order)
        self.labels: dict[str, Any] = self.record["labels"]
        self.paths = [Path(path) for path in paths if path]
        self.threads, self.outputs = int(sys.argv[1]), [Path(path) for path in sys.argv[2:]]
        self.output = self.outputs[0]
        for draft in self.output.parent.glob(f".{self.output.name}.*.part"):  # left by a killed run
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        self.scratch = self.output.with_name(f".{self.output.name}.resume")

    def stream(self) -> Iterator[xr.Dataset]:
        """The inputs one at a time. At the end they are checked to be the ones that the plan expects."""
        digests = []
        for path in self.paths:
            dataset = netcdf.read(path)
            digests.append(dataset.attrs["digest"])
            yield dataset
        if digest(sorted(digests)) != self.record["upstream"]:
            raise OSError("an input was made with other settings; run the whole study, naming no target, to renew it")

    @cached_property
    def _inputs(self) -> list[xr.Dataset]:
        return list(self.stream())

    def inputs(self, rule: str = "") -> list[xr.Dataset]:
        """The inputs from rules whose names begin with `rule`."""
        return [dataset for dataset in self._inputs if netcdf.settings(dataset)["rule"].startswith(rule)]

    @property
    def guides(self) -> list[xr.Dataset]:
        return [guide for guide in self.inputs("instanton") if not has_failed(guide)]

    @property
    def guide(self) -> xr.Dataset | None:
        return next(iter(self.guides), None)

    @cached_property
    def system(self) -> "System":
        from ldp.model.system import System

        return System(**self.record["system"])

    @cached_property
    def target(self) -> "Target":
        from ldp.model.targets import Target

        return Target(self.system, self.record["to"])

    def options(self, kind: Callable[..., Settings]) -> Settings:
        return kind(**self.record["options"])

    @cached_property
    def store(self) -> FileStore:
        given = {key: unit for shard in self.inputs("shard") for key, unit in unpacked(shard).items()}
        return FileStore(self.scratch / self.record["digest"], given)

    def sample(self, sampler: ModuleType, kind: Callable[..., Any], **more: Any) -> xr.Dataset:
        """The estimate of a sampler's `estimate` module, or this job's share of the work for it."""
        problem = self.system, self.target, self.labels["eps"], self.options(kind)
        more |= {"guide": self.guide, "seed": self.record["seed"], "threads": self.threads, "store": self.store}
        if "shard" not in self.record:
            return sampler.estimate(*problem, **more)
        sampler.precompute(*problem, **more, shard=self.record["shard"], shards=self.record["shards"])
        return packed(self.store)

    def save(self, result: xr.Dataset) -> None:
        netcdf.write(result.assign_attrs(cpu_seconds=time.process_time()), self.output, self.record)
        shutil.rmtree(self.scratch, ignore_errors=True)


def run(compute: Callable[[Job], xr.Dataset]) -> None:
    """Compute the job's result and store it, a numerical failure included."""
    job = Job()
    job.save(attempt(lambda: compute(job)))
