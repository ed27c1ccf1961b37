"""The cases in which the prefactor formula does not apply: how each is recognised, and what the user is told."""

import numpy as np

from ldp.asymptotics.flow import Trajectory
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, norm
from ldp.asymptotics.landscape import Saddle
from ldp.asymptotics.minimum_action import Polygon, resampled
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.riccati import sides

NEAR = 1e-6
"""A point lies on a surface if it is within this fraction of its distance from the attractor."""

OTHERS = "use `pde` or a sampler"
CAUSES = {
    "continuum": "the exit points form a continuum: the action has no curvature along the wall at {}",
    "focus": "the path to {} is about to split in two (a conjugate point sits at its end), or lies in a continuum",
    "degenerate": "the saddle at {} is degenerate: an eigenvalue of the Jacobian has zero real part",
    "kinked point": "the fixed point at {} lies on a kink of the drift, so it has no single Jacobian",
    "quiet saddle": "no noise crosses the separatrix at the saddle {}",
    "cut": "the wall cuts the separatrix at the saddle {}, instead of following it",
    "corner": "the least action is at a corner of the target, {}",
    "quiet wall": "no noise crosses the wall at the exit point {}, so mu* = 0",
    "bound": "the path to {} touches a reflecting bound",
    "cycle": "on the way to {}, the basin's edge is reached not at a saddle, but at a cycle or where the drift ends",
    "jump": "the drift or the noise jumps on the path to {}",
    "ridge": "the path to {} runs along a kink of the drift",
    "well": "another well lies beyond the saddle at {}, short of the target, and the time spent there counts",
    "lost": "beyond the saddle at {} the flow misses the target and does not come to rest",
    "climb": "the path to {} leaves the basin, but the flow beyond misses the target, and the time spent there counts",
    "no noise": "the noise vanishes at the attractor {}, so paths that start there stay",
    "waypoint": "the path to {} runs through another saddle, and must then climb again",
    "trap": "paths can reach the well at {} without entering the target, and the time spent there counts",
    "start": "the flow from the start {} does not lead to the attractor without entering the target",
}


DELAYS = ("well", "lost", "climb")
"""With these, the action is not the exponent of the exit time."""


def note(cause: str, ham: Hamiltonian, z: np.ndarray) -> str:
    return f"{CAUSES[cause].format(ham.text(z))}; the prefactor formula does not apply, so {OTHERS}"


def of_saddle(ham: Hamiltonian, saddle: Saddle) -> str:
    """A fault of the saddle itself, if any."""
    if saddle.degenerate:
        return "degenerate"
    if on_kink(ham, saddle.z, norm(saddle.z)):
        return "kinked point"
    return "quiet saddle" if is_quiet(ham, saddle.z, saddle.left) else ""


def is_quiet(ham: Hamiltonian, z: np.ndarray, normal: np.ndarray) -> bool:
    """Whether no noise at `z` has a part along `normal`."""
    return not normal @ ham.diffusion(z) @ normal > 1e-12 * ham.slowest * (normal @ normal)


def largest_eps(ham: Hamiltonian, target: ScaledTarget, wall: int, z: np.ndarray, p: np.ndarray) -> float:
    """The eps beyond which the formula for an exit through a wall at (z, p) is off by more than about twofold.

    It takes mu* to be constant while a path crosses the layer from which it is absorbed, which takes a time
    eps / |b . p|. At this eps, the drift or the noise changes mu* several times over in that time.
    """
    b, slope = ham.drift(z), target.walls.slopes(z)[wall]
    gradient = slope @ ham.jacobian(z) + b @ target.walls.bends(z)[wall]
    rate = max(abs(gradient @ b), abs(gradient @ ham.diffusion(z) @ p)) / abs(slope @ b)
    return float(10 * abs(b @ p) / rate)


def on_kink(ham: Hamiltonian, z: np.ndarray, size: float | np.ndarray) -> bool:
    """Whether the Jacobian jumps at `z`. That of x abs(x), for one, does not."""
    for slope in ham.kinks.slopes(z)[np.abs(ham.kinks.distances(z)) < 1e-8 * size]:
        if norm(slope) > 0:
            below, above = ham.jacobian(z + np.outer([-2e-8, 2e-8], size * slope / norm(slope)))
            if not np.abs(above - below).max() < 1e-5 * np.abs(above).max():
                return True
    return False


def of_kinks(ham: Hamiltonian, orbit: Orbit) -> str:
    """A kink that the orbit meets in any way but by crossing it with a continuous velocity."""
    polynomial, n = orbit.polynomial, ham.dim
    if on_kink(ham, ham.origin, norm(polynomial.nodes[-1, :n])):
        return "kinked point"
    for node, kink in orbit.kinks.items():
        velocities = sides(ham, polynomial.nodes[node], kink)[0][:, :n]
        if norm(velocities[1] - velocities[0]) > 1e-4 * norm(velocities[0]):
            return "jump"
    z = polynomial.stages[np.argmax(orbit.costs), :, :n]
    return "ridge" if all(on_kink(ham, point, norm(point)) for point in z) else ""


def of_polygon(ham: Hamiltonian, polygon: Polygon, cause: str) -> str:
    """Why a polygon has no orbit: a bound that it leans on, the `cause` already known, or a kink."""
    beyond, busiest = overstep(ham, polygon.middles), polygon.middles[np.argmax(polygon.costs)]
    if beyond > NEAR:
        return "bound"
    if cause in ("", "cycle") and _has_jump(ham, polygon.nodes):
        return "jump"
    if not cause and on_kink(ham, busiest, 1e4 * norm(busiest)):
        return "ridge"
    return cause or ("bound" if beyond > -NEAR else "")


def _has_jump(ham: Hamiltonian, nodes: np.ndarray) -> bool:
    """Whether the drift or the noise is discontinuous at a kink that this polygon crosses."""
    distances = ham.kinks.distances(nodes)
    for i, k in zip(*np.nonzero(distances[1:] * distances[:-1] < 0), strict=True):
        pair = nodes[i : i + 2].copy()
        for _ in range(40):
            middle = pair.mean(axis=0)
            pair[int(ham.kinks.values(middle)[k] * distances[i, k] <= 0)] = middle
        for below, above in (ham.drift(pair), ham.diffusion(pair)):
            if np.abs(above - below).max() > 1e-6 * (np.abs(above).max() + ham.slowest * norm(nodes[i])):
                return True
    return False


def cuts_separatrix(ham: Hamiltonian, target: ScaledTarget, saddle: Saddle, orbit: Orbit) -> bool:
    """For a saddle on the target's boundary: whether that boundary differs there from the separatrix.

    Besides the normals, it compares the distances of the path from each, since a path that arrives along the separatrix
    can tell a wall that merely touches it.
    """
    distances, slopes = target.walls.distances(saddle.z), target.walls.slopes(saddle.z)
    clauses = [c for c in target.clauses if distances[c].min() > -NEAR * norm(saddle.z)]
    walls = sorted({k for clause in clauses for k in clause if distances[k] < NEAR * norm(saddle.z)})
    normals = slopes[walls] / norm(slopes[walls])[:, None]
    if (
        not (norm(normals - np.outer(normals @ saddle.left, saddle.left)) < 1e-5).all()
        or np.ptp(normals @ saddle.left) > 1
    ):
        return True
    remaining = np.cumsum(orbit.costs[::-1])[::-1]
    node = np.flatnonzero(remaining > 1e-8 * orbit.action)[-1]
    z, p = orbit.polynomial(orbit.polynomial.times[[node]])[0].reshape(2, -1)
    to_wall = -target.walls.distances(z)[walls[0]] + distances[walls[0]]
    return not abs(to_wall * norm(p) / (2 * remaining[node]) - 1) < 0.1


def overstep(ham: Hamiltonian, path: np.ndarray) -> float:
    """How far a path goes past the bounds, each variable against its own range; negative if it keeps clear of them."""
    ranges = np.maximum(np.ptp(path, axis=0), 1e-2 * norm(path).max())
    return float((np.maximum(ham.bounds[0] - path, path - ham.bounds[1]) / ranges).max())


def entry(ham: Hamiltonian, target: ScaledTarget, trajectory: Trajectory) -> np.ndarray | None:
    """The trajectory up to its first point in the target; None if it stays out.

    One that ends on the wall counts, unless the noise across the wall dies away so fast that no path gets there.
    """
    count = len(trajectory.points)
    points = resampled(trajectory.points, np.arange(count), 4 * count - 3)
    depths = target.depth(points)
    if (inside := depths > NEAR * norm(points)).any():
        return points[: np.argmax(inside) + 1]
    last, size = points[-1], norm(points[-1])
    if depths[-1] < -(1e-2 if trajectory.fate == "lost" else 1e-4) * size:
        return None
    slope = target.walls.slopes(last)[np.argmin(np.abs(target.walls.distances(last) - depths[-1]))]
    normal = slope / norm(slope)
    nearer, further = (normal @ ham.diffusion(last - (k * size + depths[-1]) * normal) @ normal for k in (1e-4, 2e-4))
    return points if nearer > 0.45 * further or trajectory.fate == "lost" else None
