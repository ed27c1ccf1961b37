"""A set of results, each found by its stage and labels and read when it is first needed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr


class Entry:
    """One result: the name of its `stage`, what it is of, and its `output` path within a results folder."""

    def __init__(self, stage: str, labels: dict[str, Any], output: str, read: Callable[[], "xr.Dataset"]) -> None:
        self.stage = stage
        self.labels = labels
        self.output = output
        self.read = read

    @cached_property
    def data(self) -> "xr.Dataset":
        return self.read()


def case_key(labels: dict[str, Any]) -> tuple[Any, ...]:
    """The system, the point of its sweep, and the state if it is one of several."""
    return labels.get("system"), labels.get("state"), *sorted(labels.get("parameters", {}).items())


class Results:
    """A `stage` stands for every stage whose name begins with it, so `train` is either recipe."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def select(self, stage: str = "", **labels: Any) -> "Results":
        return Results(e for e in self.entries if e.stage.startswith(stage) and labels.items() <= e.labels.items())

    def all(self, stage: str = "", **labels: Any) -> list["xr.Dataset"]:
        return [entry.data for entry in self.select(stage, **labels)]

    def find(self, stage: str = "", **labels: Any) -> "xr.Dataset | None":
        return next((entry.data for entry in self.select(stage, **labels)), None)

    def one(self, stage: str = "", **labels: Any) -> "xr.Dataset":
        (entry,) = self.select(stage, **labels)
        return entry.data

    def of_case(self, labels: dict[str, Any]) -> "Results":
        """A new view of them, so that what it reads is freed with it."""
        return Results(Entry(e.stage, e.labels, e.output, e.read) for e in self._by_case[case_key(labels)])

    @cached_property
    def _by_case(self) -> dict[tuple[Any, ...], list[Entry]]:
        cases = defaultdict(list)
        for entry in self.entries:
            cases[case_key(entry.labels)].append(entry)
        return cases
