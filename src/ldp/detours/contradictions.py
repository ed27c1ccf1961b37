"""A formula never outranks a value that was computed at the eps in question."""

import math
from collections.abc import Mapping

import xarray as xr

from ldp.detours import thresholds
from ldp.detours.coverage import is_formula, log_tau, scalar, word
from ldp.model.findings import SIDE_WELL, Cause, Finding
from ldp.model.results import with_finding

CONTRADICTED = Cause("contradicted", "unconverged", "rely on that method, with a larger `budget` if it is unconverged")


def checked(result: xr.Dataset, others: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """`result`, but no longer `ok` if it is a formula's and the value of a grid or a sampler rules it out."""
    if not is_formula(result) or word(result, "status") != "ok":
        return result
    for method, other in others.items():
        if _contradicts(other, result):
            evidence = f"the formula gives {scalar(result, 'tau'):.4g}, but `{method}` gives {scalar(other, 'tau'):.4g}"
            return with_finding(result, Finding(CONTRADICTED, evidence))
    return result


def _contradicts(other: xr.Dataset, formula: xr.Dataset) -> bool:
    status = word(other, "status")
    if is_formula(other) or status not in ("ok", "unconverged") or word(other, "cause") == SIDE_WELL.name:
        return False
    gap = abs(log_tau(other) - log_tau(formula))
    error = scalar(other, "rel_error")
    allowed = scalar(formula, "rel_error") + (math.log1p(thresholds.STANDARD_ERRORS * error) if error > 0 else 0)
    least = thresholds.FORMULA_ERROR if status == "ok" else math.log(thresholds.UNCONVERGED_FACTOR)
    return gap > max(allowed, least)
