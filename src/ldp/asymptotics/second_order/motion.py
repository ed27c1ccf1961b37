"""The errors that come from the motion before and after the climb: the start, the last swing, and the descent."""

import math
from collections.abc import Sequence

import numpy as np

from ldp.asymptotics.collocation import GAUSS
from ldp.asymptotics.crossings import Crossing
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.result import Channel
from ldp.asymptotics.search import Search
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.equation import outer
from ldp.asymptotics.second_order.expansion import (
    LEVELS,
    NEAR_START,
    NEAR_WALL,
    SHORT_WAIT,
    UNSURE_DESCENT,
    WEAK_DAMPING,
    Effect,
)
from ldp.asymptotics.second_order.saddle import Arrival
from ldp.asymptotics.second_order.surroundings import corner_gap, tail
from ldp.landscape.flow import follow
from ldp.landscape.points import norm
from ldp.landscape.search import Landscape

_MOST_STARTS = 6


class Starts:
    """For the starts away from the attractor: the action of leaving at once, and the time of the way home.

    Of many starts, those nearest an exit are weighed, and the rest are taken to be like the last of those.
    """

    def __init__(self, search: Search, target: ScaledTarget, saddles: list[np.ndarray]) -> None:
        ham = self._ham = search.ham
        starts = ham.scaled(ham.system.starts)
        away = starts[starts.any(axis=1)]
        distances = np.min([-target.depth(away), *(norm(away - saddle) for saddle in saddles)], axis=0)
        self._points = away[np.argsort(distances, kind="stable")][:_MOST_STARTS]
        self._shares = np.ones(len(self._points)) / len(starts)
        self._shares[-1:] *= 1 + len(away) - len(self._points)
        self._actions = np.array([_least_action(search, target, saddles, start) for start in self._points])
        self.delay = max((_time_home(ham, start) for start in self._points), default=0.0)

    def effects(self, eps: np.ndarray) -> list[Effect]:
        if not len(self._points):
            return []
        chances = thresholds.START_FACTOR * np.exp(-thresholds.START_ACTION * self._actions / eps[:, None])
        nearest = self._ham.text(self._points[np.argmin(self._actions)])
        return [Effect(NEAR_START, f"paths from the start {nearest} may leave at once", chances @ self._shares)]


def _least_action(search: Search, target: ScaledTarget, saddles: list[np.ndarray], start: np.ndarray) -> float:
    polygons = [*search.onwards(start, target), *(search.between(start, saddle) for saddle in saddles)]
    return min((polygon.action for polygon in polygons if polygon), default=math.nan)


def _time_home(ham: Hamiltonian, start: np.ndarray) -> float:
    trajectory = follow(ham, start)
    return float(trajectory.times[np.argmax(norm(trajectory.points) < 0.1 * norm(start))])


def effects(
    ham: Hamiltonian, orbit: Orbit, crossing: Crossing, starts: Starts, channels: Sequence[Channel]
) -> list[Effect]:
    """Those that need no next term. `channels` are all the ways out, with this one."""
    eps = orbit.action / LEVELS
    delay = starts.delay + _travel_time(ham, orbit, crossing.descent[: None if crossing.regime == "transition" else 1])
    rates = sum(np.exp(-each.action / eps) / (each.prefactor * eps**each.eps_power) for each in channels)
    wait = Effect(SHORT_WAIT, "the wait is not much longer than the way out itself", delay * rates)
    return [*starts.effects(eps), _last_swing(ham, orbit, eps, has_rivals=len(channels) > 1), wait]


def _travel_time(ham: Hamiltonian, orbit: Orbit, descent: np.ndarray) -> float:
    """The time to settle in the well, to climb the middle of the path, and to go down the descent."""
    spent = np.append(0, np.cumsum(orbit.costs)) / orbit.action
    first, last = np.interp([0.1, 0.9], spent, orbit.polynomial.times)
    middles = (descent[1:] + descent[:-1]) / 2
    times = norm(np.diff(descent, axis=0)) / norm(ham.drift(middles))
    is_clear = norm(middles - orbit.end) > 0.1 * norm(orbit.end)
    return float(2 / ham.slowest + last - first + np.nansum(times[is_clear]))


def _last_swing(ham: Hamiltonian, orbit: Orbit, eps: np.ndarray, *, has_rivals: bool) -> Effect:
    """A path that winds out of the well came near the exit one turn before, or near a rival exit half a turn before.

    If those two swings have the correlation c, they both succeed at the further cost of barrier (1 - c) / (1 + c).
    """
    z, p = np.split(orbit.polynomial.stages.reshape(-1, 2 * ham.dim), 2, axis=-1)
    spent = np.cumsum(ham.power(z, p) * (orbit.polynomial.steps[:, None] * GAUSS.weights).ravel())
    heights = z @ np.linalg.solve(ham.frame @ ham.frame.T, orbit.end)
    turns = np.flatnonzero(np.diff(heights > 0))[::-1]
    swings = np.append(turns, [0, 0, 0])
    last, first = swings[:2] if has_rivals else swings[1:3]
    correlation = 0.0
    if last > first:
        correlation = math.sqrt(min(spent[first + np.argmax(np.abs(heights[first : last + 1]))] / orbit.action, 1))
    gap = orbit.action * (1 - correlation) / (1 + correlation)
    evidence = "the damping is weak, so a path that just fails to leave has another try on its next swing"
    return Effect(WEAK_DAMPING, evidence, thresholds.SWINGS * tail(gap, eps))


def near_target(
    ham: Hamiltonian, target: ScaledTarget, arrival: Arrival, across: np.ndarray, eps: np.ndarray
) -> Effect:
    """Paths that hover about the saddle, with the covariance `across` along the separatrix, may touch the target."""
    cloud = across + outer(arrival.across, arrival.across)
    gaps = [math.inf]
    for clause in target.clauses:
        if landing := target.project(arrival.z, clause, []):
            offset = landing[0] - arrival.z
            gaps.append((offset @ offset) ** 2 / (2 * offset @ cloud @ offset))
    evidence = f"the target lies within the boundary layer of the saddle at {ham.text(arrival.z)}"
    return Effect(NEAR_WALL, evidence, tail(min(gaps), eps))


def unsure_descent(
    landscape: Landscape, target: ScaledTarget, orbit: Orbit, descent: np.ndarray, across: np.ndarray, eps: np.ndarray
) -> Effect:
    """The noise may turn the descent aside where it passes a saddle, or lead it past the target."""
    field = landscape.field
    whiten = np.linalg.inv(field.frame)
    gaps = [math.inf]
    for point in landscape.points:
        nearness = norm((descent - point.z) @ whiten.T) / norm(whiten @ orbit.end)
        is_pass = (nearness[1:-1] < nearness[:-2]) & (nearness[1:-1] <= nearness[2:]) & (nearness[1:-1] < 0.7)
        gaps += list(orbit.action * nearness[1:-1][is_pass] ** 2 / 2) if point.unstable else []

    spread = field.covariance + across
    saddle = min(landscape.saddles, key=lambda saddle: norm(saddle.z - orbit.end))
    onwards = min((branch.points for branch in saddle.branches), key=lambda points: norm(points - descent[-1]).min())
    wall = np.nanargmin(np.abs(target.walls.distances(descent[-1])))
    slope, flow = target.walls.slopes(descent[-1])[wall], field.drift(descent[-1])
    if target.depth(onwards[-1]) < -thresholds.AT_WALL * norm(onwards[-1]):
        gaps.append(np.nanmax(target.walls.values(onwards)[:, wall]) ** 2 / (2 * slope @ spread @ slope))
        along = np.eye(len(flow)) - outer(flow, slope) / (flow @ slope)
        gaps.append(corner_gap(target, descent[-1], along @ spread @ along.T))
    evidence = (
        f"beyond the saddle at {field.text(orbit.end)}, the noise may turn paths back or lead them past the target"
    )
    return Effect(UNSURE_DESCENT, evidence, tail(min(gaps), eps))
