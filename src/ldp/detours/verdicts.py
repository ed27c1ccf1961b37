"""One method's result at one eps, as the detours leave it."""

import math

import numpy as np
import xarray as xr

from ldp.detours import thresholds
from ldp.detours.balance import Balance, number_text
from ldp.detours.coverage import covered, is_formula, is_grid, log_tau, scalar, word
from ldp.detours.places import Place
from ldp.detours.weights import Direct
from ldp.model.advice import method_names
from ldp.model.findings import ABSORBED, RUNAWAY, SIDE_WELL, UNDEFINED, Finding
from ldp.model.results import with_finding

LOSSES = {cause.name: cause for cause in (RUNAWAY, ABSORBED, UNDEFINED)}
"""By name, which is also the kind of the place where paths are lost."""


def with_value(result: xr.Dataset, log_tau: float, rel_error: float) -> xr.Dataset:
    with np.errstate(over="ignore"):
        values = {"tau": np.exp(log_tau), "log10_tau": log_tau / math.log(10), "rel_error": rel_error}
    attributes = {name: result.variables[name].attrs if name in result.variables else {} for name in values}
    return result.assign({name: ((), float(value), attributes[name]) for name, value in values.items()})


def with_direct(result: xr.Dataset, direct: Direct) -> xr.Dataset:
    with np.errstate(over="ignore"):
        tau, chance = np.exp(direct)
    return result.assign(
        tau_direct=((), tau, {"long_name": "mean exit time of the paths that take no detour"}),
        detour_chance=((), chance, {"long_name": "chance that a path takes a detour", "units": "1"}),
    )


def with_loss(result: xr.Dataset, finding: Finding) -> xr.Dataset:
    """Where paths are lost the mean is infinite, or has no meaning if the model ends there."""
    return with_finding(with_value(result, math.nan if finding.cause is UNDEFINED else math.inf, math.nan), finding)


def _point(balance: Balance, place: Place) -> tuple[float, ...]:
    return tuple(balance.weights.skeleton.ham.unscaled(place.z).tolist())


def loss_finding(balance: Balance, end: Place) -> Finding:
    consequence = "there is no mean time" if end.kind == "undefined" else "the mean time is infinite"
    evidence = f"{balance.chance_text(end)}, so {consequence}, and `tau_direct` is that of the others"
    return Finding(LOSSES[end.kind], evidence, _point(balance, end))


def judged(result: xr.Dataset, balance: Balance) -> xr.Dataset:
    """`result` with its error widened by the time that it leaves out; no longer `ok` if that is too much."""
    weights = balance.weights
    value = log_tau(result)
    if not math.isfinite(value):
        return result
    known = covered(result, weights)
    if _has_missed_all(value, balance, thresholds.FAR_OFF_A_GRID if is_grid(result) else thresholds.FAR_OFF):
        known = [place for place in known if place not in balance.side_wells]
    whole = weights.log_time_in(known)
    shares = {place: weights.log_time[place] - whole for place in weights.places if place not in known}
    if not is_grid(result):
        shares |= {end: weights.log_chance[end] for end in balance.edges}
    if not shares or whole == -math.inf:
        return result

    bounds = [share + weights.log_doubt(place) for place, share in shares.items()]
    missed = math.exp(min(np.logaddexp.reduce(bounds), 700))
    error = scalar(result, "rel_error")
    if missed < 1e-3 * error:
        return result
    if is_formula(result):
        widened = error + missed
        is_small = not np.nansum([error, missed]) > thresholds.FORMULA_ERROR
    else:
        widened = error + missed if is_grid(result) else math.hypot(error, missed)
        is_small = missed <= max(thresholds.SMALL_BIAS, thresholds.BIAS * error)
    if is_small or (word(result, "status") != "ok" and not missed > max(thresholds.FORMULA_ERROR, error)):
        return with_value(result, value, widened)
    return _unaccounted(result, balance, shares, whole)


def _has_missed_all(value: float, balance: Balance, factor: float) -> bool:
    """Whether a value lies this far below what the detours alone must add."""
    weights = balance.weights
    least = (weights.log_time[place] - weights.log_doubt(place) for place in balance.side_wells)
    return max(least, default=-math.inf) > value + math.log(factor)


def _unaccounted(result: xr.Dataset, balance: Balance, shares: dict[Place, float], whole: float) -> xr.Dataset:
    """The result with an estimate of the missing time added, and with the costliest place as its finding.

    `shares` are the logarithms of the missing times over that in the places it covers, whose logarithm is `whole`.
    """
    worst = max(shares, key=shares.__getitem__)
    if worst.is_end:
        return with_finding(result, Finding(UNDEFINED, balance.chance_text(worst), _point(balance, worst)))
    missing = float(np.logaddexp.reduce(list(shares.values())))
    # A good value also corrects the estimate of the rest, which is in proportion to it.
    base = log_tau(result) if word(result, "status") == "ok" else whole
    value = float(np.logaddexp(log_tau(result), base + missing))
    size = f"about {math.exp(missing):.1%}" if missing < 0 else f"about {number_text(missing)} times"
    evidence = (
        f"{balance.chance_text(worst)}, and the time that this method leaves out there is {size} of what it counts, "
        "so `tau` is only a rough sum of the two"
    )
    remedy = f"{advice} for the whole mean; {SIDE_WELL.remedy}" if (advice := _advice(result, balance, worst)) else ""
    return with_finding(
        with_value(result, value, math.nan), Finding(SIDE_WELL, evidence, _point(balance, worst), remedy)
    )


def _advice(result: xr.Dataset, balance: Balance, place: Place) -> str:
    """The other methods that can account for a place."""
    able = [] if is_grid(result) else ["pde"]
    has_walkers = "wells" in result.variables and not is_grid(result)
    if not has_walkers and place.kind != "plateau":
        able.append("weighted_ensemble")
    names = method_names(balance.weights.skeleton.ham.system, *able) if able else ""
    return f"use {names}" if names else ""


def with_remark(result: xr.Dataset, balance: Balance) -> xr.Dataset:
    """An `ok` mean says so if detours make up most of it, since the direct time may be what was wanted."""
    weights = balance.weights
    dominant = balance.side_wells and weights.log_time_in(balance.side_wells) > weights.log_tau - math.log(2)
    if not dominant or word(result, "status") != "ok" or word(result, "note"):
        return result
    note = f"{balance.chance_text(balance.side_wells[0])}, and make up most of this mean; {SIDE_WELL.remedy}"
    return result.assign(note=((), note, result["note"].attrs))
