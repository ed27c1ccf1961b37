"""The polygons from which the minimum-action method starts."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.polygon import End
from ldp.landscape.attractors import lyapunov
from ldp.landscape.flow import follow, settled
from ldp.landscape.points import norm
from ldp.landscape.search import Landscape

Start = tuple[np.ndarray, End | None]
"""The nodes of a polygon, and where its last node may go."""

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5)) / 2
"""Its multiples, with their opposites, fill the circle evenly however many are taken."""


def to_point(ham: Hamiltonian, landscape: Landscape, goal: np.ndarray) -> Iterator[Start]:
    """An almost straight start, and then pairs that bend in opposite ways, without end."""
    yield first_polygon(ham, ham.origin, goal, 0.02 * landscape.direction()), None
    for pair in count():
        bend = (0.5, 1.0, 0.25)[pair % 3] * landscape.direction()
        yield first_polygon(ham, ham.origin, goal, bend), None
        yield first_polygon(ham, ham.origin, goal, -bend), None


def to_walls(ham: Hamiltonian, landscape: Landscape, target: ScaledTarget, clause: list[int]) -> Iterator[Start]:
    """Starts that end all over the boundary of one clause of the target."""
    for aim, bend in _aims(ham, landscape, target, clause):
        if landing := target.project(aim, clause, []):
            z, active = landing
            yield first_polygon(ham, ham.origin, z, bend), End(target, clause, active)


def _aims(
    ham: Hamiltonian, landscape: Landscape, target: ScaledTarget, clause: list[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Points to be projected on the clause, and bends. The first are best for the linearised system."""
    slopes = target.walls.slopes(ham.origin)[clause] @ ham.frame @ ham.frame.T
    first = [1e-9 * slope / norm(slope) for slope in slopes if norm(slope) > 0]
    for aim in first:
        yield aim, 0.02 * landscape.direction()
    landings = (target.project(z, clause, []) for z in [*first, *landscape.rays[:8], landscape.direction()])
    radius = min((norm(landing[0]) for landing in landings if landing), default=1.0)
    for pair in range(100 * landscape.effort):
        angle = pair * _GOLDEN_ANGLE
        aim = ham.frame @ [np.cos(angle), np.sin(angle)] if ham.dim == 2 else landscape.direction()
        aim *= radius / norm(aim)
        bend = (0.05, 0.3)[pair % 2] * landscape.direction()
        yield aim, bend
        yield -aim, -bend


def first_polygon(ham: Hamiltonian, well: np.ndarray, goal: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """A bent line from a stable fixed point to `goal`; or a spiral, where paths wind out of a weakly damped focus."""
    jacobian = ham.jacobian(well)
    rates = np.linalg.eigvals(jacobian)
    if rates.real.max() < 0 and (np.abs(rates.imag) > -1.5 * rates.real).any():
        # If b = (W - a / 2) grad V with W constant and antisymmetric, the flow of `turn @ b` is the exit path reversed.
        covariance = lyapunov(jacobian, ham.diffusion(well) + 1e-6 * ham.slowest * np.eye(ham.dim))
        turn = covariance @ jacobian.T @ np.linalg.inv(jacobian @ covariance)
        reach = norm(goal - well)
        for offset in (bend, -bend):
            spiral = follow(ham, goal + 0.01 * (well - goal) + 0.05 * reach * offset, turn).points
            arrived = norm(spiral - well) < 2e-3 * reach
            if arrived.any():
                return np.vstack([well, spiral[np.argmax(arrived) :: -1], goal])
    return _arc(ham, well, goal, bend)


def _arc(ham: Hamiltonian, first: np.ndarray, last: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """An arc whose height is |bend| times its chord, or as much of that as stays where the system is defined."""
    chord = last - first
    across = bend - chord * (bend @ chord) / (chord @ chord)
    across *= norm(bend) * norm(chord) / norm(across) if ham.dim > 1 else 0.0
    s = np.linspace(0, 1, 33)[:, None]
    for part in 0.4 ** np.arange(12):
        nodes = first + s * chord + 4 * s * (1 - s) * part * across
        nodes[1:-1] = ham.clip(nodes[1:-1])
        if np.isfinite(ham.field(np.tile(nodes[1:-1], 2))).all():
            break
    nodes[1:-1] = settled(ham, nodes[1:-1])
    return nodes
