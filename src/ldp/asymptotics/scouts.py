"""Least-action routes all the way to the target. They assume nothing about saddles, and so reveal the ones missed."""

import numpy as np

from ldp.asymptotics import flaws, search
from ldp.asymptotics.flow import Trajectory, along_edge, first_outside, follow
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Gate, Landscape
from ldp.asymptotics.minimum_action import Route, relax
from ldp.asymptotics.search import ROUGH, Family
from ldp.model.targets import Target


def send(landscape: Landscape, region: Region, target: Target) -> list[Family]:
    """Routes to the walls, to the other attractor, or to points beyond the basin's edge."""
    ham = landscape.ham
    if target.kind == "set":
        families = [family for clause in region.clauses for family in search.to_walls(landscape, region, clause)]
    elif target.centre is not None:
        families = search.to_point(landscape, ham.scaled(target.centre))
    else:
        goals = sorted(landscape.outside(), key=norm)[: 3 * landscape.effort]
        families = [[_downhill(ham, family[0])] for goal in goals for family in search.to_point(landscape, goal)]
    for family in families:
        landscape.add(_slow_points(family[0]))
    landscape.add_images()
    return sorted(families, key=lambda family: family[0].action)


def to_edge(ham: Hamiltonian, region: Region, route: Route) -> tuple[Route, Trajectory]:
    """The route with as long as it likes to approach the basin's edge, and the flow onwards from its end.

    Crossing a cycle costs least after many turns, and a local minimum does not gain turns by itself. The flow from a
    point very near the edge supplies them.
    """
    node = first_outside(ham, route.nodes)
    beyond = along_edge(ham, *route.nodes[node - 1 : node + 1])
    turns = beyond.stretch(30)
    short = (norm(turns) <= 1.2 * norm(route.nodes).max()) & (region.depth(turns) < 0)
    count = max(int(np.logical_and.accumulate(short).sum()), 1)
    longer = relax(ham, np.vstack([route.nodes[:node], turns[:count]]))
    return (
        (longer, Trajectory(beyond.points[count - 1 :], beyond.times[count - 1 :], beyond.fate))
        if longer
        else (route, beyond)
    )


def closest(route: Route, gate: Gate) -> tuple[int, float]:
    """The node nearest to a saddle, and its distance as a fraction of the route's size."""
    distances = route.distances(gate.z)
    return int(np.argmin(distances)), float(distances.min())


def ends_on_wall(ham: Hamiltonian, route: Route, gates: list[Gate]) -> bool:
    """Whether the route meets a wall against the flow, inside the basin, and not at or by way of one of the `gates`."""
    if not (end := route.end):
        return False
    z, size = route.nodes[-1], norm(route.nodes[-1])
    for gate in gates:
        node, distance = closest(route, gate)
        on_wall = end.region.depth(gate.z) > -flaws.NEAR * size and norm(z - gate.z) < 1e-2 * size
        passed = distance < 0.1 and route.distances(gate.z)[-1] > 0.2
        if on_wall or (passed and route.costs[node:].sum() < ROUGH * route.action):
            return False
    slope = end.region.walls.slopes(z)[end.active[0]]
    against = -slope @ ham.drift(z) > 1e-8 * ham.slowest * size * norm(slope)
    return (against or len(end.active) > 1 or flaws.is_quiet(ham, z, slope)) and follow(ham, z).fate == "home"


def _downhill(ham: Hamiltonian, route: Route) -> Route:
    """The route, made to end downstream of where it leaves the basin, if it had to climb after that."""
    node = first_outside(ham, route.nodes)
    if route.costs[node:].sum() < 1e-3 * route.action or (beyond := follow(ham, route.nodes[node])).fate == "home":
        return route
    return relax(ham, np.vstack([route.nodes[:node], beyond.stretch()])) or route


def _slow_points(route: Route) -> np.ndarray:
    """Where the route lingers or stops climbing, a saddle is likely near."""
    times = np.concatenate([[np.inf], route.times, [0]])
    lingering = np.flatnonzero((times[1:-1] > times[:-2]) & (times[1:-1] > times[2:]))
    climbed = np.searchsorted(np.cumsum(route.costs), np.array([0.9, 0.99]) * route.action)
    return route.middles[np.concatenate([lingering, climbed])]
