"""The Dataset that `refined` and `learned` both return: the ways out, and what they add up to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ldp.asymptotics.prefactor import EPS_POWER
from ldp.model.findings import Status
from ldp.model.system import System

_PATH_VARIABLES = {
    "path": (("point", "variable"), "most probable path"),
    "momentum": (("point", "variable"), "gradient of the quasipotential along the path"),
    "path_action": (("point",), "action spent along the path"),
    "path_time": (("point",), "time along the path"),
    "path_hessian": (("point", "variable", "variable_"), "Hessian of the quasipotential along the path"),
    "descent": (("descent_point", "variable"), "noiseless flow onwards from the exit point"),
}


@dataclass(frozen=True)
class Channel:
    """One locally most probable way out. Arrays must have the same shape in every channel, or be left out of all."""

    action: float
    exit_point: np.ndarray
    regime: str = ""
    prefactor: float = math.nan
    status: Status = "ok"
    note: str = ""
    is_barrier: bool = True
    """Whether `action` is known to be the exponent of the exit time through this channel."""
    largest_eps: float = math.inf
    """Beyond this, the formula is known to be far off."""
    path: np.ndarray | None = None
    momentum: np.ndarray | None = None
    path_action: np.ndarray | None = None
    path_time: np.ndarray | None = None
    path_hessian: np.ndarray | None = None
    descent: np.ndarray | None = None

    @property
    def barrier(self) -> float:
        return self.action if self.is_barrier else math.nan

    @property
    def eps_power(self) -> float:
        return EPS_POWER[self.regime] if math.isfinite(self.prefactor) else math.nan


def exit_dataset(
    system: System,
    channels: Sequence[Channel],
    status: Status = "ok",
    note: str = "",
    *,
    tie: float = 1e-6,
    gap: tuple[float, str] = (math.inf, ""),
) -> xr.Dataset:
    """The lowest channels, whose actions agree to the fraction `tie`, summed; and every channel by itself.

    A `status` other than ok overrules the channels; with not_applicable it also withdraws barrier and prefactor.
    `gap` is (d, cause) for a known effect of relative size exp(-d / eps) that the channels leave out. Higher channels
    without a prefactor count as such effects.
    """
    channels = sorted(channels, key=lambda channel: channel.action)
    action = channels[0].action if channels else math.nan
    lowest = [channel for channel in channels if channel.action <= action * (1 + tie)]
    gap = min([gap, *((c.action - action, c.note) for c in channels[len(lowest) :] if c.status != "ok")])
    barrier = prefactor = eps_power = math.nan
    regime = ""
    if lowest and status != "not_applicable":
        barrier = action if all(channel.is_barrier for channel in lowest) else math.nan
        if all(math.isfinite(channel.prefactor) for channel in lowest):
            eps_power = max(channel.eps_power for channel in lowest)
            fastest = [channel for channel in lowest if channel.eps_power == eps_power]
            regime, prefactor = fastest[0].regime, 1 / sum(1 / channel.prefactor for channel in fastest)
    if status == "ok" and (flawed := [channel for channel in lowest if channel.status != "ok"]):
        worst = min(flawed, key=lambda channel: channel.status != "not_applicable")
        status, note = worst.status, worst.note
    if status == "ok" and not math.isfinite(barrier * prefactor):
        raise FloatingPointError(f"the barrier came out as {barrier} and the prefactor as {prefactor}")

    def each(name: str, kind: type = float) -> np.ndarray:
        return np.array([getattr(channel, name) for channel in channels], dtype=kind)

    variables = {
        "regime": ((), regime, "regime of the lowest channel"),
        "paths": ((), len(lowest), "number of paths of least action"),
        "barrier": ((), barrier, "exponent of the exit time"),
        "prefactor": ((), prefactor, "prefactor of the lowest channels together"),
        "eps_power": ((), eps_power, "power of eps in the prefactor"),
        "status": ((), status, "status"),
        "note": ((), note, "cause and remedy, where the status is not ok"),
        "action": ((), action, "least action of leaving"),
        "gap": ((), gap[0], "d, where the largest known effect left out is of relative size exp(-d / eps)"),
        "gap_note": ((), gap[1], "what that effect is"),
        "attractor": ("variable", system.attractor, "attractor"),
        "channel_regime": ("channel", each("regime", str), "regime"),
        "channel_barrier": ("channel", each("barrier"), "barrier"),
        "channel_action": ("channel", each("action"), "action of the path"),
        "channel_prefactor": ("channel", each("prefactor"), "prefactor"),
        "channel_eps_power": ("channel", each("eps_power"), "power of eps in the prefactor"),
        "channel_largest_eps": ("channel", each("largest_eps"), "eps beyond which the formula is known to be far off"),
        "channel_note": ("channel", each("note", str), "why the channel has no prefactor, or an uncertain one"),
        "exit_point": (("channel", "variable"), each("exit_point").reshape(-1, system.dim), "exit point"),
    }
    for name, (dims, long_name) in _PATH_VARIABLES.items():
        if not channels:
            empty = np.empty([0, *(system.dim if dim.startswith("variable") else 1 for dim in dims)])
            variables[name] = (("channel", *dims), empty, long_name)
        elif getattr(channels[0], name) is not None:
            variables[name] = (("channel", *dims), each(name), long_name)
    return xr.Dataset(
        {name: (dims, value, {"long_name": long_name}) for name, (dims, value, long_name) in variables.items()},
        coords={dim: (dim, list(system.variables), {"long_name": "variable"}) for dim in ("variable", "variable_")},
    )
