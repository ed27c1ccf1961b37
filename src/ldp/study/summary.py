"""A study's results gathered into tables, and the tables as one Dataset."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from ldp.study.answers import best_answer
from ldp.study.columns import LONG_NAMES, TABLES
from ldp.study.netcdf import settings
from ldp.study.rows import ERRORS, PREFACTOR, TIME, best_network, cells, formula_cells

Labels = dict[str, Any]
_RUN = ("recipe", "n_points", "seed")


def summarise(exits: Sequence[Labels], published: Mapping[str, Any], results: Iterable[xr.Dataset]) -> xr.Dataset:
    """Every table, as variables `TABLE_COLUMN` along `TABLE_row`. `exits` are the rows owed, in the study's order."""
    gathered = _Gathered(results)
    for expected in exits:
        gathered.add_exit(expected)
    swept = list(dict.fromkeys(f"param_{name}" for expected in exits for name in expected["parameters"]))
    frames = {name: pd.DataFrame(gathered.rows[name], columns=[*columns, *swept]) for name, columns in TABLES.items()}
    frames["error_summary"] = _over_seeds(frames["errors"], swept, published)
    variables = {}
    for table, frame in frames.items():
        for i, (column, values) in enumerate(frame.items()):
            array = values.to_numpy(None if pd.api.types.is_numeric_dtype(values) else str)
            attrs = {"table": table, "column": column, "position": i}
            attrs["long_name"] = LONG_NAMES.get(column, "value of a swept parameter")
            variables[f"{table}_{column}"] = (f"{table}_row", array, attrs)
    return xr.Dataset(variables)


def tables(summary: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The tables of `summary.nc`, by name."""
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for array in sorted(summary.data_vars.values(), key=lambda array: array.attrs["position"]):
        found[array.attrs["table"]][array.attrs["column"]] = array.values
    return {name: pd.DataFrame(columns) for name, columns in found.items()}


def _case(labels: Labels) -> str:
    return json.dumps([labels["system"], labels["parameters"]], sort_keys=True)


class _Gathered:
    def __init__(self, results: Iterable[xr.Dataset]) -> None:
        self.rows: dict[str, list[Labels]] = defaultdict(list)
        self.results: dict[tuple[Any, ...], list[tuple[Labels, xr.Dataset]]] = defaultdict(list)
        self.assessed: set[str] = set()
        for result in results:
            record = settings(result)
            labels = record["labels"]
            small = [name for name, array in result.variables.items() if {*array.dims} <= {"channel", "variable"}]
            key = record["rule"], _case(labels), labels.get("exit"), labels.get("eps")
            self.results[key].append((labels, result[small]))

    def add_exit(self, expected: Labels) -> None:
        case, name, methods = _case(expected), expected["exit"], expected["methods"]
        system = {"system": expected["system"]} | {f"param_{k}": v for k, v in expected["parameters"].items()}
        place = system | {"exit": name}
        absent = xr.Dataset({"status": "not_applicable", "note": expected["note"]})

        def result(rule: str, eps: float | None = None, index: int = 0) -> xr.Dataset:
            return absent if expected["note"] else self.results[rule, case, name, eps][index][1]

        formulas = {"refined": result("instanton")} if "refined" in methods else {}
        if "learned" in methods:
            formulas["learned"] = result("learned", index=self._add_networks(case, system, name))
        for method, formula in formulas.items():
            self.rows["prefactors"].append(place | {"method": method} | cells(formula, PREFACTOR))
        for _, instanton in self.results["instanton", case, name, None]:
            self._add_channels(place, instanton)
        for eps in expected["eps"]:
            rows = {
                m: formula_cells(formulas[m], eps) if m in formulas else cells(result(m, eps), TIME) for m in methods
            }
            self.rows["exit_times"] += [place | {"eps": eps, "method": method} | row for method, row in rows.items()]
            self.rows["answers"].append(place | {"eps": eps} | best_answer(rows))

    def _add_networks(self, case: str, system: Labels, name: str) -> int:
        """The position of the best network. Assessments and learned exits come in the same order."""
        assessments = self.results["assess", case, None, None]
        if case not in self.assessed:
            self.assessed.add(case)
            for labels, assessment in assessments:
                self.rows["errors"].append(system | {key: labels[key] for key in _RUN} | cells(assessment, ERRORS))
        for labels, learned in self.results["learned", case, name, None]:
            self.rows["networks"].append(
                system | {key: labels[key] for key in ("exit", *_RUN)} | cells(learned, PREFACTOR)
            )
        return best_network([assessment for _, assessment in assessments]) if assessments else 0

    def _add_channels(self, place: Labels, instanton: xr.Dataset) -> None:
        for i in range(instanton.sizes.get("channel", 0)):
            channel = instanton.isel(channel=i)
            row = {
                key: channel[f"channel_{key}"].item() for key in ("regime", "barrier", "prefactor", "eps_power", "note")
            }
            points = {key: json.dumps((channel[key].values + 0.0).tolist()) for key in ("attractor", "exit_point")}
            self.rows["channels"].append(place | row | points)


def _over_seeds(errors: pd.DataFrame, swept: list[str], published: Mapping[str, Any]) -> pd.DataFrame:
    """Mean and standard deviation of the errors over seeds, beside published values where the study gives any."""
    groups = errors.groupby(["system", *swept, "recipe", "n_points"], sort=False, dropna=False)
    spreads = {f"{name}_{kind}": (name, kind) for name in ("e_V", "e_l") for kind in ("mean", "std")}
    frame = groups.agg(seeds=("seed", "size"), seconds=("seconds", "mean"), **spreads).reset_index()
    sources = [published.get(system, {}) for system in frame["system"]]
    for name in ("e_V", "e_l"):
        values = [source.get(name, {}).get(str(size)) for source, size in zip(sources, frame["n_points"], strict=True)]
        frame[f"{name}_published"] = pd.Series(values, dtype=float)
    frame["source"] = [source.get("source", "") for source in sources]
    return frame[[*TABLES["error_summary"], *swept]]
