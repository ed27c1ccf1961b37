"""The tables of `learned`: each network's errors and exits, and which network is the best."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ldp.asymptotics.method import LIMIT
from ldp.engine.interfaces import EXIT, SYSTEM, VERDICT, Column, Outline, Row, Table, cells
from ldp.engine.results import Entry, Results

_SIZE = {"recipe": Column("training recipe", ""), "n_points": Column("size of the collocation set", whole=True)}
_RUN = _SIZE | {"seed": Column("seed of the network", whole=True)}
_SQUARED = {
    "e_V": Column("largest squared error of V, over the largest square of V"),
    "e_l": Column("largest squared error of l, over the largest square of l"),
}
_RESIDUAL = {"residual": Column("root-mean-square Hamilton-Jacobi residual on held-out points")}
_SECONDS = {"seconds": Column("CPU time of training, in seconds")}


def best_network(results: Results) -> dict[str, Any]:
    """The recipe, size and seed of the network with the lowest residual on the held-out points; empty if none is."""

    def residual(entry: Entry) -> float:
        value = cells(entry.data).get("residual", math.nan)
        return math.inf if math.isnan(value) else value

    best = min(results.select("assess"), key=residual, default=None)
    return {name: best.labels[name] for name in _RUN} if best else {}


def _networks(case: Outline, results: Results) -> Iterator[Row]:
    return (cells(entry.data) | entry.labels for entry in results.select("learned"))


def _errors(case: Outline, results: Results) -> Iterator[Row]:
    return (cells(entry.data) | entry.labels for entry in results.select("assess"))


def _error_summary(case: Outline, results: Results) -> Iterator[Row]:
    groups: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in _errors(case, results):
        groups[row["recipe"], row["n_points"]].append(row)
    published = case["published"]
    for (recipe, size), rows in groups.items():
        summary = {"recipe": recipe, "n_points": size, "seeds": len(rows), "source": published.get("source", "")}
        for name in (*_SQUARED, *_SECONDS):
            values = [row[name] for row in rows if math.isfinite(row.get(name, math.nan))]
            summary[f"{name}_mean"] = statistics.fmean(values) if values else math.nan
            summary[f"{name}_std"] = statistics.stdev(values) if len(values) > 1 else math.nan
            summary[f"{name}_published"] = published.get(name, {}).get(str(size), math.nan)
        yield summary | {"seconds": summary["seconds_mean"]}


_SPREADS = {f"{name}_{kind}": Column(f"{name}: {kind}") for name in _SQUARED for kind in ("mean", "std", "published")}
_SEEDS = {"seeds": Column("number of networks", whole=True)}
_SOURCE = {"source": Column("where the published values come from", "")}

TABLES = [
    Table(
        "networks",
        "The barrier and prefactor that each network gives.",
        EXIT | _RUN | {name: LIMIT[name] for name in ("barrier", "prefactor")} | VERDICT,
        _networks,
    ),
    Table(
        "errors",
        "The errors of each network. e_V and e_l are squared relative errors, and need an exact quasipotential.",
        SYSTEM | _RUN | _SQUARED | _RESIDUAL | _SECONDS,
        _errors,
    ),
    Table(
        "error_summary",
        "Mean and standard deviation of the networks' errors over seeds, beside any published values.",
        SYSTEM | _SIZE | _SEEDS | _SPREADS | _SECONDS | _SOURCE,
        _error_summary,
    ),
]
