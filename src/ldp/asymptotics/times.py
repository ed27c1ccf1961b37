"""The mean exit time at a given eps, from the barriers and prefactors of the channels."""

import math

import numpy as np
import xarray as xr

from ldp.model.results import exit_time

NEGLIGIBLE = 0.01
"""The relative size below which an effect that the formula leaves out does not spoil the status."""


def asymptotic_time(result: xr.Dataset, eps: float) -> xr.Dataset:
    """1 / tau is the sum of the channels' rates. `result` comes from `refined` or from `learned`."""
    status, note = result["status"].item(), result["note"].item()
    if not math.isfinite(result["prefactor"].item()):
        return exit_time(eps, status=status, note=note)
    barriers, prefactors, powers = (result[f"channel_{name}"].values for name in ("barrier", "prefactor", "eps_power"))
    log_times = np.log(prefactors) + powers * math.log(eps) + barriers / eps
    log_tau = -float(np.logaddexp.reduce(-log_times[np.isfinite(log_times)]))
    if status == "ok" and (share := math.exp(-result["gap"].item() / eps)) > NEGLIGIBLE:
        cause = result["gap_note"].item()
        status, note = "unconverged", f"at this eps the formula leaves out a part of order {share:.0%}: {cause}"
    limits = result["channel_largest_eps"].values[barriers - result["barrier"].item() < -eps * math.log(NEGLIGIBLE)]
    if status == "ok" and eps > limits.min():
        cause = "the flow at the exit point is almost at rest or along the wall"
        note = f"the formula is far off unless eps is well below {limits.min():.1g}, as {cause}; use `pde` or a sampler"
        status = "unconverged"
    return exit_time(eps, log_tau, status=status, note=note)
