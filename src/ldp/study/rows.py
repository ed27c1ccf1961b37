"""One result as the cells of a table's row."""

import math
from collections.abc import Sequence
from typing import Any

import xarray as xr

from ldp.asymptotics.times import asymptotic_time
from ldp.study.failure import has_failed

TIME = {"tau": math.nan, "log10_tau": math.nan, "rel_error": math.nan, "status": "", "note": ""}
PREFACTOR = {"regime": "", "paths": math.nan, "barrier": math.nan, "prefactor": math.nan, "eps_power": math.nan}
PREFACTOR |= {"status": "", "note": ""}
ERRORS = dict.fromkeys(("e_V", "e_l", "residual", "seconds"), math.nan)


def cells(result: xr.Dataset, columns: dict[str, Any]) -> dict[str, Any]:
    """The scalars of `result` named in `columns`, whose values stand in for those it lacks."""
    found = result.variables
    return {name: found[name].values.item() if name in found else blank for name, blank in columns.items()}


def formula_cells(result: xr.Dataset, eps: float) -> dict[str, Any]:
    """The exit time that a `refined` or `learned` result gives at `eps`."""
    return cells(result if has_failed(result) or "prefactor" not in result else asymptotic_time(result, eps), TIME)


def best_network(assessments: Sequence[xr.Dataset]) -> int:
    """The position of the lowest residual on the held-out points."""
    residuals = [cells(assessment, ERRORS)["residual"] for assessment in assessments]
    return min(range(len(residuals)), key=lambda i: math.inf if math.isnan(residuals[i]) else residuals[i])
