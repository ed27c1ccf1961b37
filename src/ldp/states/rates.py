"""The rates out of one state, from what each method found of its escape to the others.

The rate to a destination is the chance that it is reached first, over the mean time until any is.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ldp.asymptotics.times import asymptotic_time, formula_times
from ldp.model.findings import Finding
from ldp.model.neighbourhood import ellipsoid
from ldp.model.targets import Target
from ldp.states import thresholds


@dataclass(frozen=True)
class Rate:
    log_rate: float = math.nan
    rel_error: float = math.nan
    status: str = "ok"
    cause: str = ""
    note: str = ""

    def marked(self, finding: Finding) -> "Rate":
        return replace(self, status=finding.cause.status, cause=finding.cause.name, note=finding.note)

    def cells(self) -> dict[str, Any]:
        return vars(self) | {"rate": math.exp(self.log_rate), "log10_rate": self.log_rate / math.log(10)}

    @property
    def spread(self) -> float:
        """How far its logarithm may be off."""
        if self.status == "ok":
            return math.log1p(self.rel_error)
        if self.cause == thresholds.LARGE_ERROR.name and self.rel_error < thresholds.ROUGH_ERROR:
            return math.log1p(thresholds.ROUGH_MARGIN * self.rel_error)
        return thresholds.UNKNOWN_ERROR


class Escape:
    """From the target's attractor to the states at `positions`. Destinations are their indices.

    With `has_exit`, one more destination, the last, stands for the rest of the target.
    """

    def __init__(self, target: Target, positions: np.ndarray, own: int, instanton: xr.Dataset, has_exit: bool) -> None:
        self.target = target
        self.positions = positions
        self.own = own
        self.instanton = instanton
        self.has_exit = has_exit
        self.others = [k for k in range(len(positions)) if k != own]
        self.destinations = [*self.others, len(positions)] if has_exit else self.others

    @cached_property
    def channel_ends(self) -> np.ndarray:
        """The destination of each of the instanton's channels; -1 where its descent reaches none."""
        if not self.instanton.sizes.get("channel"):
            return np.empty(0, dtype=int)
        ends = self.instanton["descent"].values[:, -1]
        radii = np.full((len(ends), len(self.positions)), np.inf)
        for k in self.others:
            shape = ellipsoid(self.target.system, self.positions[k])
            radii[:, k] = np.linalg.norm((ends - self.positions[k]) @ shape.T, axis=1)
        elsewhere = len(self.positions) if self.has_exit else -1
        return np.where(radii.min(axis=1) < thresholds.ARRIVED, radii.argmin(axis=1), elsewhere)

    def least_action(self, destination: int) -> float:
        """Infinite where no channel leads there."""
        leads_there = self.channel_ends == destination
        return float(self.instanton["channel_action"].values[leads_there].min()) if leads_there.any() else math.inf

    def barrier(self, destination: int) -> float:
        """The same, or NaN where that action is not known well."""
        action = self.least_action(destination)
        return action if math.isinf(action) or action in self.instanton["channel_barrier"].values else math.nan

    def by_formula(self, destination: int, eps: float, whole: Mapping[str, Any]) -> Rate | None:
        """From the channels that lead there, if any do. `whole` is the formula's row for the escape as a whole."""
        leads_there = self.channel_ends == destination
        if not leads_there.any():
            return None
        prefactors = self.instanton["channel_prefactor"].where(leads_there)
        times = formula_times(self.instanton.assign(channel_prefactor=prefactors), eps)
        least = self.least_action(destination)
        log_rate = -float(times.log_tau) if np.isfinite(times.log_tau) else -least / eps
        lacking = self.instanton["channel_action"].values[leads_there & np.isnan(prefactors.values)]
        alone = asymptotic_time(self.instanton, eps)
        from_detours = max(whole["rel_error"] - alone["rel_error"].item(), 0.0)
        error = float(times.rel_error) + from_detours + float(np.exp((least - lacking) / eps).sum())
        # If the formula's own error is all that is wrong with the whole, each destination stands by its part of it.
        is_unbound = alone["cause"] == whole["cause"] and math.isnan(whole["detour_chance"])
        stands_alone = self.instanton["status"] == "ok" and is_unbound
        return _judged(log_rate, error, {"status": "ok"} if stands_alone else whole)

    def by_shares(self, destination: int, result: xr.Dataset, whole: Mapping[str, Any]) -> Rate | None:
        """From the time and the shares of the target's clauses. None if neither they nor a channel lead there."""
        share, share_error = self._share(destination, result)
        has_channel = math.isfinite(self.least_action(destination))
        if not share > 0:
            unseen = Finding(thresholds.RARE_RATE, "no path was seen to go this way")
            rate = _judged(math.nan, math.nan, whole)
            return (rate.marked(unseen) if whole["status"] == "ok" else rate) if has_channel else None
        rate = _judged(math.log(share) - whole["log10_tau"] * math.log(10), whole["rel_error"] + share_error, whole)
        return rate if has_channel or share_error <= thresholds.LARGEST_ERROR else None

    def _share(self, destination: int, result: xr.Dataset) -> tuple[float, float]:
        own = np.array(self._clause_ends) == destination
        if own.all():
            return 1.0, 0.0
        if "clause_share" not in result or not (seen := own & (result["clause_share"].values > 0)).any():
            return math.nan, math.nan
        shares = result["clause_share"].values[seen]
        return float(shares.sum()), float(shares @ result["clause_share_error"].values[seen] / shares.sum())

    @cached_property
    def _clause_ends(self) -> Sequence[int]:
        """A clause also holds the states that lie behind it, so its own is the nearest."""
        system = self.target.system
        past = self.target.heights(self.positions) >= 0
        distances = np.linalg.norm((self.positions - system.attractor) / system.scales, axis=1)
        held = (past[:, list(clause)].all(axis=1) for clause in self.target.clauses)
        return [int(np.where(inside, distances, np.inf).argmin()) if inside.any() else -1 for inside in held]


def _judged(log_rate: float, error: float, whole: Mapping[str, Any]) -> Rate:
    if whole["status"] != "ok":
        return Rate(log_rate, error, whole["status"], whole["cause"], whole["note"])
    rate = Rate(log_rate, error)
    if error <= thresholds.LARGEST_ERROR:
        return rate
    known = f"only to {error:.0%}" if math.isfinite(error) else "without an error"
    return rate.marked(Finding(thresholds.LARGE_ERROR, f"this rate is known {known}"))
