"""Many starts for the minimum-action method, so that every competitive path is found, mirror images included."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ldp.asymptotics.flow import follow
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Landscape
from ldp.asymptotics.minimum_action import End, Route, relax, signature

Start = tuple[np.ndarray, End | None]

COMPETITIVE = 3.0
"""Paths with more than this multiple of the least action are ignored."""


def to_point(landscape: Landscape, goal: np.ndarray, hints: Sequence[np.ndarray] = ()) -> list[Route]:
    """The distinct local minima of the action from the attractor to `goal`, lowest first. `hints` are polygons."""

    def starts() -> Iterator[Start]:
        yield from ((nodes, None) for nodes in hints)
        yield _guess(landscape, goal, 0.02 * landscape.direction()), None
        for trial in count():
            bend = (0.5, 1.0, 0.25)[trial % 3] * landscape.direction()
            yield from ((_guess(landscape, goal, sign * bend), None) for sign in (1, -1))

    return _minima(landscape, starts(), len(hints) + _trials(landscape))


def to_walls(landscape: Landscape, region: Region, clause: list[int]) -> list[Route]:
    """The distinct local minima of the action from the attractor to one clause of the target, lowest first."""
    ham = landscape.ham

    def aims() -> Iterator[np.ndarray]:
        slopes = region.walls.slopes(ham.origin)[clause] @ ham.frame @ ham.frame.T
        first = [1e-6 * slope / norm(slope) for slope in slopes if norm(slope) > 0]
        yield from first
        probes = (region.project(z, clause, []) for z in [*first, *landscape.rays[:8], landscape.direction()])
        radius = min((norm(landing[0]) for landing in probes if landing), default=1.0)
        for _ in range(100 * landscape.effort):
            direction = radius * landscape.direction()
            yield from (direction, -direction)

    def starts() -> Iterator[Start]:
        for aim in aims():
            if landing := region.project(aim, clause, []):
                bend = (0.3 if norm(aim) > 1e-5 else 0.02) * landscape.direction()
                yield _guess(landscape, landing[0], bend), End(region, clause, landing[1])

    return _minima(landscape, starts(), _trials(landscape) + 2)


def between(landscape: Landscape, first: np.ndarray, last: np.ndarray) -> Route | None:
    """One local minimum of the action between any two points."""
    bend = 0.05 * landscape.direction()
    return relax(landscape.ham, _bent(landscape.ham, first, last, bend))


def same_route(one: Route, other: Route) -> bool:
    gap = signature(one.middles, one.costs) - signature(other.middles, other.costs)
    return bool(np.abs(gap / one.extents).max() < 0.02)


def _trials(landscape: Landscape) -> int:
    return 1 if landscape.ham.dim == 1 else (1 + 2 * min(landscape.ham.dim, 3)) * landscape.effort


def _minima(landscape: Landscape, starts: Iterator[Start], trials: int) -> list[Route]:
    """Each further minimum found buys five more starts: k equally likely minima need about 5 k to be seen."""
    found: list[Route] = []
    for done, (nodes, end) in enumerate(starts, 1):
        if route := relax(landscape.ham, nodes, end):
            twins = [other for other in found if same_route(route, other)]
            found = [other for other in found if all(other is not twin for twin in twins)]
            best = min([route, *twins], key=lambda r: r.action)
            found.append(replace(best, converged=any(r.converged for r in [route, *twins])))
            found.sort(key=lambda r: r.action)
            found = [r for r in found if r.action < found[0].action * (COMPETITIVE if r.converged else 1.01)]
        if done >= min(trials + 5 * landscape.effort * max(len(found) - 1, 0), 5 * trials):
            break
    return found


def _guess(landscape: Landscape, goal: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """A bent line from the attractor to `goal`; or a spiral, where paths must wind out of a weakly damped focus."""
    ham = landscape.ham
    if (np.abs(ham.rates.imag) > 2 * np.abs(ham.rates.real)).any():
        # If b = (W - a / 2) grad V with W constant and antisymmetric, the flow of `turn @ b` is the exit path reversed.
        covariance, jacobian = ham.frame @ ham.frame.T, landscape.jacobian
        covariance = ham.covariance + 1e-6 * covariance
        turn = covariance @ jacobian.T @ np.linalg.inv(jacobian @ covariance)
        for offset in (bend, -bend):
            spiral = follow(ham, 0.99 * goal + 0.05 * norm(goal) * offset, turn)
            if spiral.fate == "home":
                return np.vstack([ham.origin, spiral.points[::-1], goal])
    return _bent(ham, ham.origin, goal, bend)


def _bent(ham: Hamiltonian, first: np.ndarray, last: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """An arc whose height is |bend| times its chord, or as much of that as stays where the system is defined."""
    chord, s = last - first, np.linspace(0, 1, 33)[:, None]
    across = bend - chord * (bend @ chord) / (chord @ chord)
    across *= norm(bend) * norm(chord) / norm(across) if ham.dim > 1 else 0.0
    for part in 0.4 ** np.arange(12):
        nodes = first + s * chord + 4 * s * (1 - s) * part * across
        inner = nodes[1:-1]
        if np.isfinite(ham.field(np.hstack([inner, inner]))).all():
            break
    return nodes


def from_point(landscape: Landscape, first: np.ndarray, region: Region) -> list[Route]:
    """One local minimum of the action from any point to each clause of the target."""
    routes = []
    for clause in region.clauses:
        if landing := region.project(first + 1e-6 * landscape.direction(), clause, []):
            nodes = _bent(landscape.ham, first, landing[0], 0.05 * landscape.direction())
            routes.append(relax(landscape.ham, nodes, End(region, clause, landing[1])))
    return [route for route in routes if route]
