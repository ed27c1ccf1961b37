"""The fixed points around the attractor, and the saddles among them that lie on the edge of its basin."""

from dataclasses import dataclass

import numpy as np

from ldp.asymptotics.flow import Trajectory, follow
from ldp.asymptotics.hamiltonian import Hamiltonian, norm
from ldp.asymptotics.minimum_action import Polygon

FLAT = 1e-6
"""An eigenvalue whose real part is below this fraction of the attractor's slowest rate counts as zero."""


@dataclass(frozen=True)
class FixedPoint:
    z: np.ndarray
    unstable: int
    degenerate: bool


@dataclass(frozen=True)
class Saddle:
    """A saddle on the basin's edge, with its unstable eigenvalue and left and right eigenvectors."""

    z: np.ndarray
    rate: float
    left: np.ndarray
    right: np.ndarray
    degenerate: bool
    branches: tuple[Trajectory, ...]
    """The flow from the saddle away from the attractor; both branches if both return."""


class Landscape:
    """What is known of the noiseless flow. Newton's method is started along rays, and wherever `add` is told to."""

    def __init__(self, ham: Hamiltonian, effort: int) -> None:
        self.ham, self.effort, self.random = ham, effort, np.random.default_rng(0)
        self.points = [FixedPoint(ham.origin, 0, False)]
        self.saddles: list[Saddle] = []
        self._soften = np.linalg.inv(np.eye(ham.dim) - ham.linear / (5 * ham.slowest))
        self.rays = self._rays()
        self.add(self._along(self.rays))
        for _ in range(8):
            known = len(self.saddles)
            if known > 1 and ham.dim > 2:
                self.add(self._along(self._rays()))
            self.add_images()
            if len(self.saddles) == known:
                break

    def _along(self, rays: np.ndarray) -> np.ndarray:
        count = int(np.clip(400 * self.effort // max(len(rays), 1), 3, 14))
        radii = np.geomspace(1, 100, count) if count > 6 else np.geomspace(1.5, 8, count)
        return (radii[:, None, None] * rays).reshape(-1, self.ham.dim)

    def add_images(self) -> None:
        """Try the saddles with their variables shifted, reversed or negated: rings and chains have many such images."""
        n, places = self.ham.dim, sorted((saddle.z for saddle in self.saddles), key=norm)
        unlike = [z for i, z in enumerate(places) if not i or norm(z) > norm(places[i - 1]) * (1 + 1e-6)][:4]
        images = [np.roll(way, shift) for z in unlike for way in (z, z[::-1]) for shift in range(n)]
        images += [z * signs for z in unlike for signs in (-1, *(1 - 2 * np.eye(n)))]
        if images:
            self.add(np.array(images))

    def direction(self) -> np.ndarray:
        """A random unit vector, shaped like the fluctuations at the attractor and weighted to its slow modes."""
        rough = self.ham.frame @ self.random.normal(size=self.ham.dim)
        smooth = self._soften @ rough
        mixed = smooth / norm(smooth) + 0.2 * rough / norm(rough)
        return mixed / norm(mixed)

    def _rays(self) -> np.ndarray:
        """Along each of many directions, the first point where the drift is far from linear."""
        ham, n = self.ham, self.ham.dim
        rates, modes = np.linalg.eig(ham.linear)
        slow = modes.T[np.argsort(-rates.real)[:6]].real
        drawn = [self.direction() for _ in range(12 * self.effort)]
        lines = np.vstack([slow, drawn, ham.frame @ ham.frame.T]) if n > 1 else np.ones((1, 1))
        lines = np.stack([lines, -lines], axis=1).reshape(-1, n) / np.repeat(norm(lines), 2)[:, None]
        radii, inverse = np.geomspace(1e-9, 1e9, 121), np.linalg.inv(ham.linear)
        z = radii[:, None, None] * lines
        linear = norm(ham.drift(z) @ inverse.T - z) < 0.3 * radii[:, None]
        beyond = ~linear & (np.cumsum(linear, axis=0) > 0)
        return (radii[np.argmax(beyond, axis=0), None] * lines)[beyond.any(axis=0)]

    def add(self, guesses: np.ndarray) -> None:
        """Record the fixed points that these guesses lead to. Those of higher index point to further saddles."""
        for _ in range(3):
            known = len(self.points)
            for z in sorted(_roots(self.ham, guesses), key=norm):
                places = np.array([point.z for point in self.points])
                if (norm(places - z) > 1e-4 * norm(z)).all() and len(places) < (100 + 4 * len(z)) * self.effort:
                    self._record(z)
            summits = [point.z for point in self.points[known:] if point.unstable > 1][: 4 * self.effort]
            if not summits:
                return
            guesses = np.vstack([self._around(z) for z in summits])

    def _around(self, z: np.ndarray) -> np.ndarray:
        rates, modes = np.linalg.eig(self.ham.jacobian(z))
        unstable = modes.T[np.argsort(-rates.real)[: min(np.sum(rates.real > 0), 6)]].real
        return np.vstack([z + part * norm(z) * unstable for part in (-0.8, -0.4, -0.15, 0.15, 0.4, 0.8)])

    def _record(self, z: np.ndarray) -> None:
        ham = self.ham
        jacobian = ham.jacobian(z)
        rates, modes = np.linalg.eig(jacobian)
        flat = np.abs(rates.real) < FLAT * ham.slowest
        point = FixedPoint(z, int(np.sum((rates.real > 0) & ~flat)), bool(flat.any()))
        if point.degenerate and sum(other.degenerate for other in self.points) >= 4 * self.effort:
            return  # a continuum of them, as likely as not
        self.points.append(point)
        if point.unstable > 1 or not (point.unstable or point.degenerate) or norm(ham.excess(z)) > 1e-8 * norm(z):
            return
        leading = np.argmax(rates.real)
        rate, right = float(rates[leading].real), modes[:, leading].real
        left = np.linalg.svd(jacobian - rate * np.eye(ham.dim))[0][:, -1]
        nearest = min(norm(other.z - z) for other in self.points[:-1])
        step = (3e-2 if point.degenerate else 1e-3) * nearest * right
        branches = [follow(ham, z + sign * step) for sign in (1, -1)]
        away = [branch for branch in branches if branch.fate != "home"]
        if len(away) == 1 or not (away or point.degenerate):
            self.saddles.append(Saddle(z, rate, left, right, point.degenerate, tuple(away or branches)))

    def waypoint(self, polygon: Polygon, within: float) -> FixedPoint | None:
        """A fixed point that a polygon passes this closely on its way, if any."""
        for point in self.points:
            distances = polygon.distances(point.z)
            if distances.min() < within and distances[[0, -1]].min() > 2.5 * within:
                return point
        return None

    def wells(self) -> list[np.ndarray]:
        """The other stable fixed points within the bounds, nearest first."""
        stable = [point.z for point in self.points[1:] if not point.unstable and not point.degenerate]
        return sorted((z for z in stable if norm(self.ham.excess(z)) < 1e-8 * norm(z)), key=norm)

    def outside(self) -> list[np.ndarray]:
        """Points beyond the basin's edge in several directions, each one some way down the flow from there."""
        found = []
        for ray in self.rays[: (8 + 2 * min(self.ham.dim, 4)) * self.effort]:
            for radius in 2.0 ** np.arange(7):
                if not np.isfinite(self.ham.drift(np.clip(radius * ray, *self.ham.bounds))).all():
                    break
                if (trajectory := follow(self.ham, radius * ray)).fate != "home":
                    found.append(trajectory.stretch()[-1])
                    break
        return [z for i, z in enumerate(found) if all(norm(z - other) > 1e-2 * norm(z) for other in found[:i])]


def _roots(ham: Hamiltonian, guesses: np.ndarray) -> list[np.ndarray]:
    """Newton's method on all guesses at once, with steps limited so that it finds the zeros nearby."""
    z, size, roots = guesses, norm(guesses), []
    shift, last = 1e-10 * ham.slowest * np.eye(ham.dim), np.zeros_like(guesses)
    for iteration in range(70):
        b, jacobian = ham.drift(z), ham.jacobian(z)
        defined = np.isfinite(b).all(axis=1) & np.isfinite(jacobian).all(axis=(1, 2))
        jacobian = np.where(defined[:, None, None], jacobian, np.eye(ham.dim)) - shift
        step = -np.einsum("kij,kj->ki", _inverses(jacobian), b)
        length = norm(step)
        done = defined & (length < (1e-13 if iteration < 69 else 1e-5) * norm(z))
        roots += list(z[done])
        step *= np.minimum(1, 0.4 * np.maximum(norm(z), size) / length)[:, None]
        last = np.where(defined[:, None], step, last / 2)
        z = np.where(defined[:, None], z + step, z - last)
        going = (
            ~done & (norm(z) > 1e-3 * size) & (norm(z) < 1e3 * size) & ((iteration < 30) | (length < 1e-2 * norm(z)))
        )
        z, size, last = z[going], size[going], last[going]
        if not len(z):
            break
    return roots


def _inverses(matrices: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(matrices)
