"""Least-action polygons all the way to the target. They assume nothing about saddles, and so reveal the ones missed."""

import numpy as np

from ldp.asymptotics import applicability, search
from ldp.asymptotics.flow import Trajectory, along_edge, first_outside, follow
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, norm
from ldp.asymptotics.landscape import Landscape, Saddle
from ldp.asymptotics.minimum_action import Polygon, relax
from ldp.asymptotics.search import ROUGH, LocalMinimum


def find(landscape: Landscape, target: ScaledTarget) -> list[LocalMinimum]:
    """Routes to the walls, to the other attractor, or to points beyond the basin's edge."""
    ham = landscape.ham
    if target.kind == "set":
        minima = [minimum for clause in target.clauses for minimum in search.to_walls(landscape, target, clause)]
    elif target.centre is not None:
        minima = search.to_point(landscape, target.centre)
    else:
        goals = sorted(landscape.outside(), key=norm)[: 3 * landscape.effort]
        minima = [[_downhill(ham, minimum[0])] for goal in goals for minimum in search.to_point(landscape, goal)]
    for minimum in minima:
        landscape.add(_slow_points(minimum[0]))
    landscape.add_images()
    return sorted(minima, key=lambda minimum: minimum[0].action)


def to_edge(ham: Hamiltonian, target: ScaledTarget, polygon: Polygon) -> tuple[Polygon, Trajectory]:
    """The polygon with as long as it likes to approach the basin's edge, and the flow onwards from its end.

    Crossing a cycle costs least after many turns, and a local minimum does not gain turns by itself. The flow from a
    point very near the edge supplies them.
    """
    node = first_outside(ham, polygon.nodes)
    beyond = along_edge(ham, *polygon.nodes[node - 1 : node + 1])
    turns = beyond.stretch(30)
    short = (norm(turns) <= 1.2 * norm(polygon.nodes).max()) & (target.depth(turns) < 0)
    count = max(int(np.logical_and.accumulate(short).sum()), 1)
    longer = relax(ham, np.vstack([polygon.nodes[:node], turns[:count]]))
    return (
        (longer, Trajectory(beyond.points[count - 1 :], beyond.times[count - 1 :], beyond.fate))
        if longer
        else (polygon, beyond)
    )


def closest(polygon: Polygon, saddle: Saddle) -> tuple[int, float]:
    """The node nearest to a saddle, and its distance as a fraction of the polygon's size."""
    distances = polygon.distances(saddle.z)
    return int(np.argmin(distances)), float(distances.min())


def ends_on_wall(ham: Hamiltonian, polygon: Polygon, saddles: list[Saddle]) -> bool:
    """Whether the polygon meets a wall against the flow, inside the basin, and not at or by way of a saddle."""
    if not (end := polygon.end):
        return False
    z, size = polygon.nodes[-1], norm(polygon.nodes[-1])
    for saddle in saddles:
        node, distance = closest(polygon, saddle)
        on_wall = end.target.depth(saddle.z) > -applicability.NEAR * size and norm(z - saddle.z) < 1e-2 * size
        passed = distance < 0.1 and polygon.distances(saddle.z)[-1] > 0.2
        if on_wall or (passed and polygon.costs[node:].sum() < ROUGH * polygon.action):
            return False
    slope = end.target.walls.slopes(z)[end.active[0]]
    against = -slope @ ham.drift(z) > 1e-8 * ham.slowest * size * norm(slope)
    return (against or len(end.active) > 1 or applicability.is_quiet(ham, z, slope)) and follow(ham, z).fate == "home"


def _downhill(ham: Hamiltonian, polygon: Polygon) -> Polygon:
    """The polygon, made to end downstream of where it leaves the basin, if it had to climb after that."""
    node = first_outside(ham, polygon.nodes)
    if (
        polygon.costs[node:].sum() < 1e-3 * polygon.action
        or (beyond := follow(ham, polygon.nodes[node])).fate == "home"
    ):
        return polygon
    return relax(ham, np.vstack([polygon.nodes[:node], beyond.stretch()])) or polygon


def _slow_points(polygon: Polygon) -> np.ndarray:
    """Where the polygon lingers or stops climbing, a saddle is likely near."""
    times = np.concatenate([[np.inf], polygon.times, [0]])
    lingering = np.flatnonzero((times[1:-1] > times[:-2]) & (times[1:-1] > times[2:]))
    climbed = np.searchsorted(np.cumsum(polygon.costs), np.array([0.9, 0.99]) * polygon.action)
    return polygon.middles[np.concatenate([lingering, climbed])]
