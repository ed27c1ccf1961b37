"""All that was made for one system at one point of its sweep."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.study.failure import has_failed
from ldp.study.netcdf import settings
from ldp.study.rows import best_network


@dataclass(frozen=True)
class ExitName:
    name: str
    file: str
    target: Target


@dataclass(frozen=True)
class CaseResults:
    """`tables` hold this case's rows only."""

    system: System
    exits: list[ExitName]
    tables: dict[str, pd.DataFrame]
    results: list[xr.Dataset]

    @cached_property
    def _records(self) -> list[tuple[dict[str, Any], xr.Dataset]]:
        return [(settings(result), result) for result in self.results if not has_failed(result)]

    def labelled(self, rule: str, **labels: Any) -> list[tuple[dict[str, Any], xr.Dataset]]:
        """The labels and results of the rules that begin with `rule`, where they agree with `labels`."""
        return [
            (record["labels"], result)
            for record, result in self._records
            if record["rule"].startswith(rule) and labels.items() <= record["labels"].items()
        ]

    def find(self, rule: str, **labels: Any) -> xr.Dataset | None:
        return next((result for _, result in self.labelled(rule, **labels)), None)

    def of_best_network(self, rule: str, **labels: Any) -> xr.Dataset | None:
        assessed = self.labelled("assess")
        return self.find(rule, **assessed[best_network([a for _, a in assessed])][0], **labels) if assessed else None

    def rows(self, table: str, exit_name: str) -> pd.DataFrame:
        return self.tables[table][self.tables[table]["exit"] == exit_name]
