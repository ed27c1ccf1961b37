"""Where a polygon first enters the target, or leaves the model's domain."""

import numpy as np

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.landscape.points import subdivided


def entering(target: ScaledTarget, nodes: np.ndarray) -> np.ndarray:
    """For each side of polygons (..., node, variable), how far along it the target begins; infinity if it does not.

    The walls are taken to be linear along a side, so a thin part of the target between two nodes counts.
    """
    heights = np.nan_to_num(target.walls.values(nodes), nan=-1e300, posinf=1e300, neginf=-1e300)
    before = heights[..., :-1, :]
    after = heights[..., 1:, :]
    crossing = before / (before - after)
    first = np.where(before >= 0, 0.0, np.where(after >= 0, crossing, np.inf))
    last = np.where(after >= 0, 1.0, np.where(before >= 0, crossing, -np.inf))
    found = np.full(before.shape[:-1], np.inf)
    for clause in target.clauses:
        begins = first[..., clause].max(axis=-1)
        found = np.where(begins <= last[..., clause].min(axis=-1), np.minimum(found, begins), found)
    return found


def up_to_target(target: ScaledTarget, nodes: np.ndarray, refinements: int = 2) -> np.ndarray | None:
    """The polygon as far as its first point in the target; None if it has none."""
    fractions = entering(target, nodes)
    sides = np.flatnonzero(fractions <= 1)
    if not len(sides):
        return None
    side = sides[0]
    start, end = nodes[side : side + 2]
    point = start + fractions[side] * (end - start)
    if refinements:
        closer = up_to_target(target, subdivided(nodes[side : side + 2], 32), refinements - 1)
        point = point if closer is None else closer[-1]
    return np.vstack([nodes[: side + 1], point])


def within_domain(ham: Hamiltonian, nodes: np.ndarray) -> np.ndarray | None:
    """The polygon up to the edge of the domain, which it approaches by halves; None if it stays inside."""
    defined = ham.is_defined(nodes)
    if defined[1:].all():
        return None
    first = 1 + np.argmin(defined[1:])
    side = nodes[first - 1 : first + 1]
    for _ in range(8):
        parts = subdivided(side, 32)
        beyond = 1 + np.argmin(np.append(ham.is_defined(parts[1:-1]), False))
        side = parts[beyond - 1 : beyond + 1]
    return approaching(nodes[:first], side[0])


def approaching(nodes: np.ndarray, point: np.ndarray) -> np.ndarray:
    """`nodes`, and then ever shorter sides towards `point`, where the model may be singular."""
    span = np.abs(nodes[0] - point).max()
    clear = nodes[: 1 + np.flatnonzero(np.abs(nodes - point).max(axis=1) >= 0.05 * span)[-1]]
    return np.vstack([clear, point + (clear[-1] - point) * 0.8 ** np.arange(1, 95)[:, None]])
