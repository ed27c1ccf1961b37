"""A study's results gathered into tables, and the tables as one Dataset."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ldp.engine.interfaces import Column, Outline, Row, as_variables
from ldp.engine.questions.registry import TABLES
from ldp.engine.results import Results

_TIME_UNIT = {"time_unit": Column("unit of the times in this row", "")}


def summarise(cases: Sequence[Outline], results: Results) -> xr.Dataset:
    """Every table, as variables `TABLE_COLUMN` along `TABLE_row`."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for case in cases:
        own = results.of_case(case)
        place = {"system": case["system"]} | {f"param_{name}": value for name, value in case["parameters"].items()}
        place["time_unit"] = case["units"].get("time", "")
        for table in TABLES.values():
            rows[table.name] += [row | place for row in table.rows(case, own)]

    swept = {f"param_{name}": Column("value of a swept parameter") for case in cases for name in case["parameters"]}
    has_time_unit = any("time" in case["units"] for case in cases)
    variables: dict[str, xr.Variable] = {}
    for table in TABLES.values():
        is_timed = has_time_unit and any(column.quantity == "time" for column in table.columns.values())
        columns = {**table.columns, **swept, **(_TIME_UNIT if is_timed else {})}
        variables |= as_variables(table.name, columns, rows[table.name])
        for name, column in columns.items():
            variables[f"{table.name}_{name}"].attrs |= _units(name, column, cases)
    return xr.Dataset(variables)


def _units(name: str, column: Column, cases: Sequence[Outline]) -> dict[str, str]:
    """A column has units if all the systems give the same."""
    given = {case["units"].get(column.quantity or name.removeprefix("param_")) for case in cases}
    is_measured = bool(column.quantity) or name.startswith("param_")
    return {"units": str(given.pop())} if is_measured and len(given) == 1 and None not in given else {}


def tables(summary: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The tables of a summary, by name. A frame's `attrs["units"]` has the units of its columns, if any are given."""
    columns: dict[str, dict[str, Any]] = defaultdict(dict)
    units: dict[str, dict[str, str]] = defaultdict(dict)
    for variable in sorted(summary.variables.values(), key=lambda variable: variable.attrs["position"]):
        table, column = variable.attrs["table"], variable.attrs["column"]
        columns[table][column] = variable.values
        if "units" in variable.attrs:
            units[table][column] = variable.attrs["units"]
    frames = {name: pd.DataFrame(values) for name, values in columns.items()}
    for name, given in units.items():
        frames[name].attrs["units"] = given
    return frames


def rows_of(frames: dict[str, pd.DataFrame], **wanted: Any) -> dict[str, pd.DataFrame]:
    """The rows that have the `wanted` values, in those of the columns that their table has."""
    selected = {}
    for name, frame in frames.items():
        matches = np.ones(len(frame), dtype=bool)
        for column in wanted.keys() & set(frame.columns):
            matches &= (frame[column] == wanted[column]).to_numpy()
        selected[name] = frame[matches]
    return selected
