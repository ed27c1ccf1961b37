"""Many starts for the minimum-action method, so that every competitive path is found, mirror images included."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from ldp.asymptotics.flow import follow, settled
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, norm
from ldp.asymptotics.landscape import Landscape
from ldp.asymptotics.minimum_action import End, Polygon, relax, signature
from ldp.model.system import lyapunov

Start = tuple[np.ndarray, End | None]
LocalMinimum = list[Polygon]
"""The polygons, lowest first, that seem to be one local minimum."""

COMPETITIVE = 3.0
"""Paths with more than this multiple of the least action are ignored."""
ROUGH = 0.02
"""The margin allowed when polygons, or their actions, are compared."""
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5)) / 2
"""Its multiples, with their opposites, fill the circle evenly however many are taken."""


def to_point(landscape: Landscape, goal: np.ndarray, hints: Sequence[np.ndarray] = ()) -> list[LocalMinimum]:
    """The local minima of the action from the attractor to `goal`. `hints` are polygons to start from as well."""

    def starts() -> Iterator[Start]:
        yield from ((nodes, None) for nodes in hints)
        yield _guess(landscape.ham, landscape.ham.origin, goal, 0.02 * landscape.direction()), None
        for trial in count():
            bend = (0.5, 1.0, 0.25)[trial % 3] * landscape.direction()
            yield from ((_guess(landscape.ham, landscape.ham.origin, goal, sign * bend), None) for sign in (1, -1))

    return _minima(landscape, starts(), len(hints) + _trials(landscape))


def to_walls(landscape: Landscape, target: ScaledTarget, clause: list[int]) -> list[LocalMinimum]:
    """The local minima of the action from the attractor to one clause of the target."""
    ham = landscape.ham

    def aims() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Points to be projected on the clause, and bends. The first are best for the linearised system."""
        slopes = target.walls.slopes(ham.origin)[clause] @ ham.frame @ ham.frame.T
        first = [1e-9 * slope / norm(slope) for slope in slopes if norm(slope) > 0]
        yield from ((aim, 0.02 * landscape.direction()) for aim in first)
        probes = (target.project(z, clause, []) for z in [*first, *landscape.rays[:8], landscape.direction()])
        radius = min((norm(landing[0]) for landing in probes if landing), default=1.0)
        for turn in range(100 * landscape.effort):
            angle = turn * _GOLDEN_ANGLE
            aim = ham.frame @ [np.cos(angle), np.sin(angle)] if ham.dim == 2 else landscape.direction()
            aim, bend = radius * aim / norm(aim), (0.05, 0.3)[turn % 2] * landscape.direction()
            yield from ((aim, bend), (-aim, -bend))

    landings = ((target.project(aim, clause, []), bend) for aim, bend in aims())
    starts = ((_guess(ham, ham.origin, at[0], bend), End(target, clause, at[1])) for at, bend in landings if at)
    return _minima(landscape, starts, _trials(landscape) * (3 if ham.dim <= 8 else 1))


def between(landscape: Landscape, first: np.ndarray, last: np.ndarray) -> Polygon | None:
    """One local minimum of the action from a stable fixed point to any point."""
    return relax(landscape.ham, _guess(landscape.ham, first, last, 0.05 * landscape.direction()))


def onwards(landscape: Landscape, first: np.ndarray, target: ScaledTarget) -> Iterator[Polygon]:
    """One local minimum of the action from a stable fixed point to each clause of the target."""
    for clause in target.clauses:
        if landing := target.project(first + 1e-6 * norm(first) * landscape.direction(), clause, []):
            nodes = _guess(landscape.ham, first, landing[0], 0.05 * landscape.direction())
            if polygon := relax(landscape.ham, nodes, End(target, clause, landing[1])):
                yield polygon


def _trials(landscape: Landscape) -> int:
    return 1 if landscape.ham.dim == 1 else (1 + 2 * min(landscape.ham.dim, 3)) * landscape.effort


def _minima(landscape: Landscape, starts: Iterator[Start], trials: int) -> list[LocalMinimum]:
    """Each further minimum that avoids other fixed points buys five more starts: k need about 5 k to be seen."""
    found: list[LocalMinimum] = []
    for done, (nodes, end) in enumerate(starts, 1):
        if polygon := relax(landscape.ham, nodes, end):
            minimum = next((minimum for minimum in found if _alike(polygon, minimum[0])), None)
            if minimum is None:
                found.append(minimum := [])
            minimum.append(polygon)
            minimum.sort(key=lambda member: member.action)
            least = min(minimum[0].action for minimum in found)
            limits = [least * (COMPETITIVE if any(r.converged for r in minimum) else 1 + ROUGH) for minimum in found]
            found = [minimum for minimum, limit in zip(found, limits, strict=True) if minimum[0].action < limit]
        direct = sum(not landscape.waypoint(minimum[0], 0.12) for minimum in found)
        if done >= min(trials + 5 * landscape.effort * max(direct - 1, 0), 5 * trials):
            break
    return found


def _alike(one: Polygon, other: Polygon) -> bool:
    gap = signature(one.middles, one.costs) - signature(other.middles, other.costs)
    return bool(np.abs(gap / one.extents).max() < ROUGH)


def _guess(ham: Hamiltonian, well: np.ndarray, goal: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """A bent line from a stable fixed point to `goal`; or a spiral, where paths wind out of a weakly damped focus."""
    jacobian, reach = ham.jacobian(well), norm(goal - well)
    rates = np.linalg.eigvals(jacobian)
    if rates.real.max() < 0 and (np.abs(rates.imag) > -1.5 * rates.real).any():
        # If b = (W - a / 2) grad V with W constant and antisymmetric, the flow of `turn @ b` is the exit path reversed.
        covariance = lyapunov(jacobian, ham.diffusion(well) + 1e-6 * ham.slowest * np.eye(ham.dim))
        turn = covariance @ jacobian.T @ np.linalg.inv(jacobian @ covariance)
        for offset in (bend, -bend):
            spiral = follow(ham, goal + 0.01 * (well - goal) + 0.05 * reach * offset, turn).points
            if (arrived := norm(spiral - well) < 2e-3 * reach).any():
                return np.vstack([well, spiral[np.argmax(arrived) :: -1], goal])
    return _bent(ham, well, goal, bend)


def _bent(ham: Hamiltonian, first: np.ndarray, last: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """An arc whose height is |bend| times its chord, or as much of that as stays where the system is defined."""
    chord, s = last - first, np.linspace(0, 1, 33)[:, None]
    across = bend - chord * (bend @ chord) / (chord @ chord)
    across *= norm(bend) * norm(chord) / norm(across) if ham.dim > 1 else 0.0
    for part in 0.4 ** np.arange(12):
        nodes = first + s * chord + 4 * s * (1 - s) * part * across
        nodes[1:-1] -= ham.excess(nodes[1:-1])
        if np.isfinite(ham.field(np.tile(nodes[1:-1], 2))).all():
            break
    nodes[1:-1] = settled(ham, nodes[1:-1])
    return nodes
