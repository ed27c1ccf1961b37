"""What every method returns for one value of eps."""

import math
from collections.abc import MutableMapping

import numpy as np
import xarray as xr

from ldp.model.findings import Finding, Status

Store = MutableMapping[str, dict[str, np.ndarray]]
"""A memo of finished units of work, from which a long run resumes."""


def exit_time(
    eps: float, log_tau: float = math.nan, rel_error: float = math.nan, status: Status = "ok", note: str = ""
) -> xr.Dataset:
    """A mean exit time, given by its natural logarithm so that `log10_tau` survives where `tau` overflows."""
    if status == "ok" and not math.isfinite(log_tau):
        raise FloatingPointError(f"the logarithm of the exit time came out as {log_tau}")
    with np.errstate(over="ignore"):
        tau = float(np.exp(log_tau))
    return xr.Dataset(
        {
            "tau": ((), tau, {"long_name": "mean exit time", "ancillary_variables": "rel_error status note"}),
            "log10_tau": ((), log_tau / math.log(10), {"long_name": "decimal logarithm of tau", "units": "1"}),
            "rel_error": ((), float(rel_error), {"long_name": "relative error of tau", "units": "1"}),
            "status": ((), status, {"long_name": "status"}),
            "note": ((), note, {"long_name": "cause and remedy, where the status is not ok"}),
            "cause": ((), "", {"long_name": "name of the cause, where the status is not ok"}),
        },
        coords={"eps": ((), float(eps), {"long_name": "noise intensity"})},
    )


def with_finding(result: xr.Dataset, finding: Finding) -> xr.Dataset:
    """`result` with the status, note and cause of `finding`, and its place if it has one."""
    marked = result.assign(
        status=((), finding.cause.status, {"long_name": "status"}),
        note=((), finding.note, {"long_name": "cause and remedy, where the status is not ok"}),
        cause=((), finding.cause.name, {"long_name": "name of the cause, where the status is not ok"}),
    )
    if finding.point is None:
        return marked
    return marked.assign(cause_point=("variable", list(finding.point), {"long_name": "where the cause was met"}))
