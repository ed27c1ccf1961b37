"""Exit points, most probable paths and prefactors from a trained network."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics.learned.channel import learned_channel
from ldp.asymptotics.learned.flow import Uphill
from ldp.asymptotics.learned.options import LearnedOptions
from ldp.asymptotics.result import Channel, exit_dataset
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.quasipotential.residual import REMEDY

# The promise is 0.1 % and 1 %; a tenth of each is left for the instanton's own error.
BARRIER_TOLERANCE, PREFACTOR_TOLERANCE = 0.9e-3, 0.9e-2
DEFAULT = LearnedOptions()


def learned_exit(
    system: System, target: Target, network: xr.Dataset, instanton: xr.Dataset, options: LearnedOptions = DEFAULT
) -> xr.Dataset:
    """The barrier and prefactor of each channel that the instanton found, from the network's own V.

    The instanton says which walls and saddles matter and in which regime, and afterwards certifies the result: it is
    ok only within 0.1 % on the barrier and 1 % on the prefactor. It takes a fraction of a second, and needs no torch.
    """
    status, note = instanton["status"].item(), instanton["note"].item()
    guides = [instanton.isel(channel=k) for k in range(instanton.sizes["channel"])]
    if not np.isfinite(network["weights"]).all():
        status, note, guides = network["status"].item(), network["note"].item(), []
    if not guides:
        return _with_integrals(exit_dataset(system, [], status, note), [])

    flow, tied = Uphill(system, network), int(instanton["paths"])
    gap = float(instanton["gap"]), instanton["gap_note"].item()
    found = []
    for k, guide in enumerate(guides):
        with np.errstate(all="ignore"):
            channel, integral = learned_channel(flow, target, guide, options)
        channel = _certified(channel, guide, _remedy(flow, network, guide, options))
        if k < tied or channel.status == "ok":
            found.append((channel, integral))
        else:
            gap = min(gap, (float(guide["channel_action"] - instanton["action"]), channel.note))
    # Mirror images have one barrier, whatever small differences the network makes between them.
    action = float(np.mean([channel.action for channel, _ in found[:tied]]))
    found[:tied] = [(replace(channel, action=action), integral) for channel, integral in found[:tied]]
    found.sort(key=lambda pair: pair[0].action)
    if status == "ok" and sum(channel.action <= action for channel, _ in found) > tied:
        status, note = "unconverged", "the network cannot tell which of two nearly equal barriers is lower; use refined"
    elif status == "unconverged":
        note = f"the network cannot be checked, because the instanton is uncertain: {note}"
    elif status == "not_applicable" and any(channel.status == "not_applicable" for channel, _ in found[:tied]):
        # The channel says so itself, which keeps a barrier that is known.
        status = "ok" if math.isfinite(instanton["barrier"]) else status
    result = exit_dataset(system, [channel for channel, _ in found], status, note, tie=0, gap=gap)
    return _with_integrals(result, [integral for _, integral in found])


def _certified(channel: Channel, guide: xr.Dataset, remedy: str) -> Channel:
    barrier = abs(channel.action / float(guide["channel_action"]) - 1)
    prefactor = abs(channel.prefactor / float(guide["channel_prefactor"]) - 1)
    if not math.isfinite(guide["channel_prefactor"]):
        known = math.isfinite(guide["channel_barrier"]) and barrier <= BARRIER_TOLERANCE
        return replace(channel, status="not_applicable", note=guide["channel_note"].item(), is_barrier=known)
    if barrier <= BARRIER_TOLERANCE and prefactor <= PREFACTOR_TOLERANCE:
        return channel
    second = channel.note or f"its prefactor by {prefactor:.2%}"
    note = f"the network's barrier differs from the instanton's by {barrier:.3%}, and {second}: {remedy}"
    return replace(channel, status="unconverged", note=note)


def _remedy(flow: Uphill, network: xr.Dataset, guide: xr.Dataset, options: LearnedOptions) -> str:
    """The likeliest cause of a miss, and what to do."""
    if flow.outside(guide["path"].values).max() > 0.02:
        return "the exit path leaves the region where V was learned; enlarge `box`, or leave it out"
    if network["recipe"] == "paper":
        return "the paper's recipe reaches a few per cent at best; use gauss_newton"
    if network["status"] != "ok":
        return network["note"].item()
    if options.delta1 or options.delta2:
        return "the cut-offs delta1 and delta2 leave out part of the integral; remove them"
    return f"V is not smooth enough near the path's end, or training stopped early; {REMEDY}"


def _with_integrals(result: xr.Dataset, integrals: list[float]) -> xr.Dataset:
    return result.assign(
        integral=((), integrals[0] if integrals else math.nan, {"long_name": "I along the lowest channel's path"}),
        channel_integral=("channel", np.array(integrals, dtype=float), {"long_name": "I along the path"}),
    )
