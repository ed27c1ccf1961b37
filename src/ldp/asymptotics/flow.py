"""Where the noiseless flow carries a point."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.integrate import LSODA

from ldp.asymptotics.hamiltonian import Hamiltonian, norm

_CHECKS, _STEPS_PER_CHECK = 400, 12

Fate = Literal["home", "rest", "lost", "wanders"]
"""Back at the attractor; at rest elsewhere; at infinity or outside the drift's domain; or still moving."""


@dataclass(frozen=True)
class Trajectory:
    points: np.ndarray
    times: np.ndarray
    fate: Fate

    def stretch(self, length: float = 5) -> np.ndarray:
        """All the points if the trajectory comes to rest; or else those within `length` times its size of the start."""
        points = self.points
        if self.fate in ("home", "rest"):
            return points
        travelled = np.cumsum(norm(np.diff(points, axis=0, prepend=points[:1])))
        near = (travelled < length * norm(points[0])) & (norm(points) <= (1 + length / 10) * norm(points[0]))
        return points[np.logical_and.accumulate(near)]


def follow(ham: Hamiltonian, start: np.ndarray, turn: np.ndarray | None = None) -> Trajectory:
    """The flow from `start`, which slides along reflecting bounds. With a matrix `turn`, that of `turn @ b`."""
    lower, upper = ham.bounds
    bounded = np.isfinite(ham.bounds).any()
    start = np.clip(start, lower, upper)
    size = norm(start)

    def velocity(_: float, z: np.ndarray) -> np.ndarray:
        b = ham.drift(np.clip(z, lower, upper) if bounded else z)
        b = b if turn is None else turn @ b
        return np.where(np.where(b > 0, z >= upper, z <= lower), 0.0, b) if bounded else b

    def slope(_: float, z: np.ndarray) -> np.ndarray:
        jacobian = ham.jacobian(np.clip(z, lower, upper))
        return (jacobian if turn is None else turn @ jacobian) * ((lower < z) & (z < upper))[:, None]

    def ended(fate: Fate) -> Trajectory:
        return Trajectory(np.clip(points, lower, upper), np.array(times), fate)

    points, times = [start], [0.0]
    solver = LSODA(velocity, 0, start, 1e7 / ham.slowest, rtol=1e-6, atol=1e-8 * size + 1e-150, jac=slope)
    for _ in range(_CHECKS + int(6 * min(ham.winding, 1e3))):
        for _ in range(_STEPS_PER_CHECK):
            if solver.status == "running":
                solver.step()
                if solver.status == "failed" or not norm(solver.y) <= 1e6 * size:
                    return ended("lost")
                points.append(solver.y)
                times.append(solver.t)
        if norm(points[-1]) <= 1e-3 * size:
            return ended("home")
        if solver.status == "finished" or _at_rest(ham, points[-_STEPS_PER_CHECK:]):
            return ended("rest")
    return ended("wanders")


def first_outside(ham: Hamiltonian, nodes: np.ndarray) -> int:
    """The first node of a polygon beyond the basin's edge, by bisection; the last node if there is none."""
    inside, outside = 0, len(nodes) - 1
    while outside - inside > 1:
        middle = (inside + outside) // 2
        inside, outside = (middle, outside) if follow(ham, nodes[middle]).fate == "home" else (inside, middle)
    return outside


def along_edge(ham: Hamiltonian, inside: np.ndarray, outside: np.ndarray) -> Trajectory:
    """The flow from just beyond where a side crosses the basin's edge. It follows that edge for long, then leaves."""
    for _ in range(20):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if follow(ham, middle).fate == "home" else (inside, middle)
    return follow(ham, outside)


def _at_rest(ham: Hamiltonian, recent: list[np.ndarray]) -> bool:
    z = recent[-1]
    if norm(z - recent[0]) > 1e-5 * norm(z) or not np.isfinite(jacobian := ham.jacobian(z)).all():
        return False
    stable = np.linalg.eigvals(jacobian).real.max() < -1e-6 * ham.slowest
    return bool(stable and norm(np.linalg.solve(jacobian, ham.drift(z))) < 1e-5 * norm(z))


def settled(ham: Hamiltonian, z: np.ndarray, steps: int = 20) -> np.ndarray:
    """In a very stiff system, the points once the fast modes have died out: elsewhere Newton's method crawls."""
    for step in np.geomspace(1 / np.abs(ham.rates).max(), ham.blink, steps) if ham.blink else ():
        moved = z + np.linalg.solve(np.eye(ham.dim) / step - ham.jacobian(z), ham.drift(z)[..., None])[..., 0]
        z = np.where(np.isfinite(ham.field(np.tile(moved, 2))).all(axis=-1, keepdims=True), moved, z)
    return z
