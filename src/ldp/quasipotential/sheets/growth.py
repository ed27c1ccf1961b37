"""Least-action paths all over the basin up to a ceiling of V, grown outwards from the exit paths.

Each new path is a small change of one that is known, so Newton's method needs few steps and stays in its family.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.quasipotential.sheets.least_action import Paths, from_attractor
from ldp.quasipotential.sheets.splines import Mesh
from ldp.quasipotential.thresholds import LATE_START, MESH_ERROR
from ldp.quasipotential.together import flows_home

_GENERATIONS = (1.3, 1.3, 1.3, 0.5, 1.3, 0.5, 0.5)  # how far each may step, in steps that would reach the ceiling
_CANDIDATES = 5  # proposed for each end that is taken
_STRIDE = 0.35  # the longest step from one end to the next, where the region's radius is about 1
_CLOSE = 0.04  # the width of the tube about an exit path, on the same scale
_KNOWN_POINTS = 1200
_LANDMARKS = 300  # points to which distances measure how crowded a place is
_OVERSHOOT = 1.15  # how far above the ceiling V may be at a point that is learned
_TOLERANCE = 1e-7  # of the action, over the ceiling; one more Newton step follows
_MOST_ELEMENTS = 400


@dataclass(frozen=True)
class Guide:
    """The part of an exit path that lies in the basin: its times, which end at 0, its points, and its action."""

    times: np.ndarray
    z: np.ndarray
    spent: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(times, self.times, column) for column in self.z.T], axis=-1)


class Growth:
    """`u = z @ whiten` are the coordinates in which V is ceiling * |u|^2 near the attractor."""

    def __init__(self, ham: Hamiltonian, guides: list[Guide], ceiling: float, random: np.random.Generator) -> None:
        self.ham = ham
        self.guides = guides
        self.ceiling = ceiling
        self.random = random
        variances, axes = np.linalg.eigh(ham.covariance)
        self.colour = (axes * np.sqrt(2 * ceiling * variances)) @ axes.T
        self.whiten = np.linalg.inv(self.colour)
        self._use(self._first_mesh())

    def _first_mesh(self) -> Mesh:
        """Long enough for every path to start where V is quadratic, even one that lingers at a saddle."""
        ham = self.ham
        climbs = [-np.interp(3e-3 * self.ceiling, guide.spent, guide.times) for guide in self.guides]
        duration = max(1.7 * max(climbs), 3 / ham.slowest) + 2.5 / ham.slowest
        longest = min(duration / 6, 2 / np.abs(ham.rates.imag).max(initial=1e-300))
        return Mesh.graded(duration, 0.8 / np.abs(ham.rates).max(), max(longest, duration / _MOST_ELEMENTS))

    def _use(self, mesh: Mesh) -> None:
        ham = self.ham
        self.mesh = mesh
        uphill = ham.linear + ham.diffusion(ham.origin) @ np.linalg.inv(ham.covariance)
        self._response = expm(mesh.times[:, None, None] * uphill)

    def exit_paths(self) -> Paths:
        """The paths to the guides' ends. The mesh is refined until it resolves them and a few of their neighbours."""
        guesses = np.array([guide.at(self.mesh.times) for guide in self.guides])
        pilots = self.solve(guesses, np.array([guide.z[-1] for guide in self.guides]))
        if pilots.converged.any():
            pilots += self.kept(self.offspring(pilots[pilots.converged], 6, 1.3))
        for _ in range(4):
            coarse = self.mesh
            steps = np.diff(coarse.breaks)
            if len(steps) > _MOST_ELEMENTS / 1.5:
                break
            self._use(Mesh.graded(-coarse.breaks[0], steps[-1] / 1.5, steps.max() / 1.5))
            times = np.maximum(self.mesh.times, coarse.breaks[0])
            finer = self.solve(coarse.splines(times) @ pilots.coefficients, pilots.ends)
            changes = np.abs(finer.action - pilots.action) / np.maximum(finer.action, self.ceiling)
            pilots = finer
            if not np.sort(np.nan_to_num(changes))[-2:][0] > MESH_ERROR:  # one may have changed its family
                break
        return pilots[: len(self.guides)]

    def grow(self, paths: Paths, count: int) -> Paths:
        """`paths`, and about `count` more."""
        for reach in _GENERATIONS:
            paths += self.kept(self.offspring(paths, -(-count // len(_GENERATIONS)), reach))
        return paths

    def solve(self, guesses: np.ndarray, ends: np.ndarray) -> Paths:
        return from_attractor(self.ham, self.mesh, guesses, ends, _TOLERANCE * self.ceiling)

    def finely(self, paths: Paths) -> Paths:
        """The same paths with every element cut in three."""
        breaks = self.mesh.breaks
        mesh = Mesh(np.interp(np.arange(3 * len(breaks) - 2) / 3, np.arange(len(breaks)), breaks))
        guesses = self.mesh.splines(mesh.times) @ paths.coefficients
        return from_attractor(self.ham, mesh, guesses, paths.ends, _TOLERANCE * self.ceiling)

    def is_sound(self, paths: Paths) -> np.ndarray:
        """Which paths are minima that start near the attractor and keep to the bounds."""
        within = ~self.ham.excess(paths.z).any(axis=(1, 2))
        return paths.converged & within & (paths.spent[:, 0] < LATE_START * self.ceiling)

    def kept(self, paths: Paths) -> Paths:
        return paths[self.is_sound(paths)]

    def points_on(self, paths: Paths, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The path and the Gauss time of up to `count` points below the ceiling, evenly spread by length."""
        u = paths.z @ self.whiten
        lengths = np.linalg.norm(np.gradient(u, axis=1), axis=-1) * (paths.spent < _OVERSHOOT * self.ceiling)
        # All paths crowd together at the attractor, where the quadratic is good anyway.
        total = np.cumsum(lengths * np.minimum(0.2 + np.linalg.norm(u, axis=-1), 1))
        chosen = np.unique(np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1]))
        path, time = np.unravel_index(chosen, lengths.shape)
        return path, time

    def even_points_on(self, paths: Paths, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The same, but thinned where paths crowd together, so that the places between them count too."""
        path, time = self.points_on(paths, 3 * count)
        if len(path) <= count:
            return path, time
        u = paths.z[path, time] @ self.whiten
        squares = np.partition(squared_distances(u, self.random.choice(u, _LANDMARKS)), 3, axis=1)[:, 3]
        room = np.minimum(squares / np.median(squares), 9) + 0.1
        chosen = np.argsort(self.random.exponential(size=len(u)) / room)[:count]
        return path[chosen], time[chosen]

    def offspring(self, paths: Paths, count: int, reach: float) -> Paths:
        """Paths to up to `count` new points of the basin, below or near the ceiling and far from the known paths."""
        path, time = self.even_points_on(paths, _KNOWN_POINTS)
        known = paths.z[path, time] @ self.whiten
        picks = self.random.integers(len(path), size=_CANDIDATES * count)
        path, time = path[picks], time[picks]
        parts = np.minimum(self.random.uniform(0.1, reach, (len(path), 1)), 1)
        ends = paths.z[path, time] + parts * self._offsets(paths.p[path, time], paths.spent[path, time], known)
        return self._farthest(paths, path, time, ends, np.vstack([known, self._above(paths)]), count)

    def beside(self, paths: Paths, count: int) -> Paths:
        """Paths to up to `count` points a short way from the ends of `paths`, whatever other paths are known there."""
        path = self.random.integers(len(paths), size=3 * count)
        time = np.full(len(path), len(self.mesh.times) - 1)
        offsets = _unit(self.random.normal(size=(len(path), self.ham.dim))) @ self.colour
        ends = paths.ends[path] + self.random.uniform(0, _STRIDE, (len(path), 1)) * offsets
        return self._farthest(paths, path, time, ends, paths.ends @ self.whiten, count)

    def about(self, path: Paths, part: float, count: int) -> Paths:
        """Paths to points close beside one path, up to this `part` of its action."""
        time = np.searchsorted(path.spent[0], path.action[0] * part * np.sqrt(np.linspace(0.01, 1, count)))
        time = np.minimum(time, len(self.mesh.times) - 1)
        ends = path.z[0, time] + _CLOSE * self.random.uniform(-1, 1, (count, self.ham.dim)) @ self.colour
        return self.solve(self.bent(path, np.zeros(count, dtype=int), time, ends), ends)

    def _farthest(
        self, paths: Paths, path: np.ndarray, time: np.ndarray, ends: np.ndarray, known: np.ndarray, count: int
    ) -> Paths:
        """Paths to those `ends` in the basin that are farthest from the `known` u, from a point of a path each."""
        allowed = ~self.ham.excess(ends).any(axis=1) & self.ham.is_defined(ends)
        allowed[allowed] = flows_home(self.ham, ends[allowed], self.ceiling)
        chosen = np.flatnonzero(allowed)[_spread_out(ends[allowed] @ self.whiten, known, count)]
        return self.solve(self.bent(paths, path[chosen], time[chosen], ends[chosen]), ends[chosen])

    def _above(self, paths: Paths) -> np.ndarray:
        """Points above the ceiling that paths have reached already, so that no more are spent there."""
        points = np.vstack([paths.ends, paths.z[:, ::3][paths.spent[:, ::3] > self.ceiling]])
        return points[: 2 * _KNOWN_POINTS] @ self.whiten

    def _offsets(self, p: np.ndarray, spent: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Random steps that would take V to about the ceiling, if it curved as it does at the attractor."""
        count, n = p.shape
        # In many variables a normal direction never leans on one variable, nor on the way that the paths take.
        directions = _unit(self.random.standard_t(4, (count, n)))
        leanings = 0.4 * self.random.normal(size=(count, 1)) * _unit(self.random.choice(known, count))
        directions = _unit(directions + leanings) @ self.colour
        rise = np.maximum(1 - spent / self.ceiling, 0) + self.random.uniform(0, _OVERSHOOT - 1, count)
        slope = np.vecdot(p, directions) / (2 * self.ceiling)
        directions *= np.where(slope < -0.1, -1, 1)[:, None]
        slope = np.vecdot(p, directions) / (2 * self.ceiling)
        return directions * (np.sqrt(slope**2 + rise) - slope)[:, None]

    def bent(self, paths: Paths, path: np.ndarray, time: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Guesses of the paths to `ends`: known paths up to a Gauss time, plus the linear response to the offset."""
        times = self.mesh.times
        earlier = times + times[time, None]
        place = np.interp(earlier, times, np.arange(len(times)))
        below = np.minimum(place.astype(int), len(times) - 2)
        part = (place - below)[..., None]
        z = (1 - part) * paths.z[path[:, None], below] + part * paths.z[path[:, None], below + 1]
        z *= np.exp(self.ham.slowest * np.minimum(earlier - times[0], 0))[..., None]
        return z + (self._response @ (ends - paths.z[path, time]).T).transpose(2, 0, 1)


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.maximum(np.vecdot(these, these)[:, None] + np.vecdot(those, those) - 2 * these @ those.T, 0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _spread_out(candidates: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` candidates, each in turn the farthest from the known points and from those taken before it."""
    gaps = squared_distances(candidates, known).min(axis=1)
    chosen = []
    for _ in range(min(count, len(candidates))):
        chosen.append(np.argmax(gaps))
        gaps = np.minimum(gaps, np.sum((candidates - candidates[chosen[-1]]) ** 2, axis=1))
    return np.array(chosen, dtype=int)
