"""What the rates among the states add up to: levels, occupancies, and the mean time to an exit beyond several wells."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ldp.landscape.attractors import stability
from ldp.model.display import point_text
from ldp.model.findings import Finding
from ldp.model.neighbourhood import ellipsoid
from ldp.states import chain, thresholds
from ldp.states.finding import is_same_state
from ldp.states.rates import Escape, Rate

Edge = tuple[int, int]
Row = dict[str, Any]
_OK = {"status": "ok", "cause": "", "note": ""}


def verdict(finding: Finding | None) -> Row:
    return {"status": finding.cause.status, "cause": finding.cause.name, "note": finding.note} if finding else _OK


def barriers(escapes: Sequence[Escape]) -> np.ndarray:
    """As (from, to): infinite where no channel leads, and NaN where one does whose action is not known well."""
    return np.array([[escape.barrier(k) for k in range(len(escapes))] for escape in escapes])


def levels(escapes: Sequence[Escape]) -> tuple[np.ndarray, Finding | None]:
    actions = np.array([[escape.least_action(k) for k in range(len(escapes))] for escape in escapes])
    found = chain.levels(actions)
    if np.isnan(found).any():
        return found, Finding(thresholds.DISCONNECTED, "no paths were found that lead from every state to every other")
    if (missing := _missing_state(escapes)) is not None:
        return found, Finding(thresholds.MISSING_STATE, f"there is another stable state, at {point_text(missing)}")
    without_rough = chain.levels(np.nan_to_num(barriers(escapes), nan=np.inf, posinf=np.inf))
    if not np.allclose(without_rough, found):
        return found, Finding(thresholds.ROUGH_RATE, "a barrier that decides the levels did not converge")
    return found, None


def _missing_state(escapes: Sequence[Escape]) -> np.ndarray | None:
    systems = [escape.target.system for escape in escapes]
    for escape in (escape for escape in escapes if "fixed_points" in escape.instanton):
        for point in escape.instanton["fixed_points"].values:
            bounds = escape.target.system.bounds
            is_well = stability(systems[0], point) and ((bounds[:, 0] <= point) & (point <= bounds[:, 1])).all()
            if is_well and not any(is_same_state(system, point) for system in systems):
                return point
    return None


def _shown(error: float) -> float:
    return error if error < 1 else math.nan


def _tables(rates: Mapping[Edge, Rate], shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    log_rates = np.full(shape, -np.inf)
    spreads = np.zeros(shape)
    for edge, rate in rates.items():
        log_rates[edge] = rate.log_rate
        spreads[edge] = rate.spread
    return log_rates, spreads


def occupancies(escapes: Sequence[Escape], rates: Mapping[Edge, Rate], eps: float) -> list[Row]:
    """For each state its `occupancy` and `rel_error`, a verdict, and the `edge` whose rate limits that error."""
    count = len(escapes)
    log_rates, spreads = _tables(rates, (count, count))
    spreads += np.log1p(_fall_backs(escapes, eps))[:, None]
    found = chain.propagated(chain.log_occupancies, log_rates, spreads)
    transits = _in_transit(escapes, log_rates, found.log_values, eps)
    rows = []
    for log_value, error, transit, edge in zip(*found[:2], transits, map(tuple, found.weakest), strict=True):
        finding = None
        if transit > max(error, thresholds.LARGEST_ERROR - error):
            finding = Finding(thresholds.BRIEF_STAYS, "paths spend a notable part of their time between the states")
        elif not error + transit <= thresholds.LARGEST_ERROR:
            finding = Finding(thresholds.ROUGH_RATE, "a rate that the occupancy depends on is not known well")
        values = {"occupancy": math.exp(log_value), "log10_occupancy": log_value / math.log(10)}
        rows.append(values | {"rel_error": _shown(error + transit), "edge": edge} | verdict(finding))
    return rows


def _fall_backs(escapes: Sequence[Escape], eps: float) -> np.ndarray:
    """A path arrives at the rim of a state's ellipsoid, and the next escape starts at its centre.

    This is the chance that it leaves again before it has sunk there, by which the state's rates may be too low.
    """
    chances = np.zeros(len(escapes))
    for escape in escapes:
        centre = escape.target.system.attractor
        shapes = [ellipsoid(escapes[other].target.system, centre) for other in escape.others]
        for path, spent in zip(escape.instanton["path"].values, escape.instanton["path_action"].values, strict=True):
            inside = np.any([np.linalg.norm((path - centre) @ shape.T, axis=1) <= 1 for shape in shapes], axis=0)
            chances[escape.own] += math.exp((spent[inside].max() - spent[-1]) / eps)
    return chances


def _in_transit(escapes: Sequence[Escape], log_rates: np.ndarray, log_shares: np.ndarray, eps: float) -> np.ndarray:
    """The chain counts a path with the state that it last visited, though it is in the next basin as it descends.

    That part of each occupancy is the flux times the time of a descent: away from the saddle, and into the well.
    """
    descents = np.zeros(log_rates.shape)
    for origin, escape in enumerate(escapes):
        system = escape.target.system
        for channel, end in enumerate(escape.channel_ends):
            if end >= 0:
                saddle = escape.instanton["exit_point"].values[channel]
                repulsion = np.abs(np.linalg.eigvals(system.jacobian(saddle)).real.max())
                slowest = 1 / repulsion + 1 / stability(system, escape.positions[end])
                duration = slowest * (1 + math.log1p(escape.least_action(end) / eps) / 2)
                descents[origin, end] = max(descents[origin, end], duration)
    descents = np.where(descents > 0, descents, descents.max())
    with np.errstate(invalid="ignore", over="ignore"):
        leaving = np.sum(np.exp(log_rates) * descents, axis=1)
        arriving = np.sum(np.exp(log_shares[:, None] + log_rates - log_shares) * descents, axis=0)
    return np.maximum(leaving, arriving)


def mean_time(rates: Mapping[Edge, Rate], count: int, start: int) -> Row:
    """From the state `start` to the destination after the `count` states, as a row of `exit_times`."""
    found = chain.propagated(chain.log_mean_times, *_tables(rates, (count, count + 1)))
    log_tau, error = found.log_values[start], found.errors[start]
    if not math.isfinite(log_tau):
        return verdict(Finding(thresholds.DISCONNECTED, "no paths were found through the states to the target"))
    with np.errstate(over="ignore"):
        row = {"tau": float(np.exp(log_tau)), "log10_tau": log_tau / math.log(10), "rel_error": _shown(error)}
    if error <= thresholds.LARGEST_ERROR:
        return row | _OK
    weakest = rates[tuple(found.weakest[start])]
    evidence = "the time runs through several states, and a rate between them is not known well"
    return row | verdict(Finding(thresholds.ROUGH_RATE, evidence, remedy=weakest.note or "use a smaller eps"))
