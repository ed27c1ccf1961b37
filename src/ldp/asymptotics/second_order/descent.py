"""The errors that come from taking it as certain that paths beyond the saddle reach the target, and none sooner."""

import math

import numpy as np

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.equation import outer
from ldp.asymptotics.second_order.expansion import (
    NEAR_WALL,
    UNSURE_DESCENT,
    Effect,
)
from ldp.asymptotics.second_order.saddle import Arrival
from ldp.asymptotics.second_order.surroundings import corner_gap, tail
from ldp.landscape.points import norm
from ldp.landscape.search import Landscape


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
    gap = min(_gap_of_turning(landscape, orbit, descent), _gap_of_missing(landscape, target, orbit, descent, across))
    place = landscape.field.text(orbit.end)
    evidence = f"beyond the saddle at {place}, the noise may turn paths back or lead them past the target"
    return Effect(UNSURE_DESCENT, evidence, tail(gap, eps))


def _gap_of_turning(landscape: Landscape, orbit: Orbit, descent: np.ndarray) -> float:
    """From the closest pass by an unstable point, scaled so that it is right for a weakly damped double well."""
    whiten = np.linalg.inv(landscape.field.frame)
    unstable = np.array([orbit.end, *(point.z for point in landscape.points if point.unstable)])
    distances = norm((descent[:, None] - unstable) @ whiten.T) / norm(whiten @ orbit.end)
    inner = distances[1:-1]
    is_pass = (inner < distances[:-2]) & (inner <= distances[2:]) & (inner < thresholds.CLOSE_PASS)
    return float(orbit.action * inner[is_pass].min(initial=math.inf) ** 2 / 2)


def _gap_of_missing(
    landscape: Landscape, target: ScaledTarget, orbit: Orbit, descent: np.ndarray, across: np.ndarray
) -> float:
    """Where the flow only passes through the target: the action of staying short of its wall, or of going round it."""
    entry = descent[-1]
    saddle = min(landscape.saddles, key=lambda saddle: norm(saddle.z - orbit.end))
    onwards = min((branch.points for branch in saddle.branches), key=lambda points: norm(points - entry).min())
    if target.depth(onwards[-1]) > -thresholds.AT_WALL * norm(onwards[-1]):
        return math.inf
    spread = landscape.field.covariance + across
    wall = np.nanargmin(np.abs(target.walls.distances(entry)))
    slope = target.walls.slopes(entry)[wall]
    flow = landscape.field.drift(entry)
    staying_short = np.nanmax(target.walls.values(onwards)[:, wall]) ** 2 / (2 * slope @ spread @ slope)
    onto_wall = np.eye(len(flow)) - outer(flow, slope) / (flow @ slope)
    return min(float(staying_short), corner_gap(target, entry, onto_wall @ spread @ onto_wall.T))
