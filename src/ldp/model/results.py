"""What every method returns for one value of eps."""

import math
from collections.abc import MutableMapping
from typing import Literal

import numpy as np
import xarray as xr

Status = Literal["ok", "unconverged", "not_applicable", "skipped", "failed"]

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
        },
        coords={"eps": ((), float(eps), {"long_name": "noise intensity"})},
    )
