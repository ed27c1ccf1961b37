"""A two-dimensional exit problem as numerical functions, in the linear coordinates z in which it is meshed."""

from itertools import product

import numpy as np
from scipy.linalg import eigh

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.limits import Function, limit, ray
from ldp.pde.thresholds import REACHABLE_NOISE, SAME_PLACE, STUCK_DRIFT, STUCK_NOISE


def _limits(system: System) -> np.ndarray:
    """The bounds, drawn in to any line of constant x or y that the equations themselves let no path cross."""
    limits = system.bounds.copy()
    for axis, side in product(range(2), repeat=2):
        direction = 2 * side - 1
        aside = system.attractor + 0.01 * system.scales * (np.arange(2) != axis)
        first = limit(system, system.attractor, axis, direction)
        if not first.closed or first.position == limits[axis, side]:
            continue
        blur = SAME_PLACE * system.scales[axis]
        straight = abs(first.position - limit(system, aside, axis, direction).position) < blur
        beyond = (system.starts[:, axis] - first.position) * direction > blur
        if straight and not beyond.any():
            limits[axis, side] = first.position
    return limits


def _holds(system: System, eps: float, point: np.ndarray, axis: int) -> bool:
    """Whether paths reach the limit of variable `axis` at `point`, and then cannot leave it, as at extinction."""
    inwards = (system.attractor - point) * (np.arange(2) == axis)
    on, near, far = system.diffusion(point + np.outer([0, 1e-6, 1], inwards))[:, axis, axis]
    beside = point + 1e-12 * inwards
    drift = system.drift(beside) + eps * system.function(system.b1)(beside)
    pull = np.abs(system.jacobian(system.attractor)[axis]) @ system.scales
    return bool(on < STUCK_NOISE * far and abs(drift[axis]) < STUCK_DRIFT * pull and near > REACHABLE_NOISE * far)


def _meets_target(target: Target, limits: np.ndarray, point: np.ndarray, axis: int) -> bool:
    """Whether the target has a point on the limit of variable `axis` through `point`."""
    system = target.system
    along = np.arange(2) != axis
    line = point + np.outer([*ray(0, -1), *ray(0, 1)], along * system.scales)
    line = line[((line >= limits[:, 0]) & (line <= limits[:, 1]))[:, 1 - axis]]
    blur = 1e-12 * (system.attractor - point) * ~along
    return bool(target.contains(line - blur).any() or target.contains(line + blur).any())


def _traps(system: System, target: Target, eps: float, limits: np.ndarray) -> np.ndarray:
    """The limits that hold paths, and on which the target has no point."""
    traps = np.zeros((2, 2), dtype=bool)
    for axis, side in np.argwhere(np.isfinite(limits)):
        point = np.where(np.arange(2) == axis, limits[axis, side], system.attractor)
        traps[axis, side] = _holds(system, eps, point, axis) and not _meets_target(target, limits, point, axis)
    return traps


def _frame(system: System, limits: np.ndarray) -> np.ndarray:
    """The matrix of z = frame x. It undoes a strong correlation at the attractor, but keeps a limited variable."""
    covariance, limited = system.covariance, np.isfinite(limits).any(axis=1)
    if limited.all() or abs(covariance[0, 1]) < 0.8 * system.scales.prod():
        return np.eye(2)
    if limited.any():
        return np.eye(2) - np.outer(~limited, limited) * covariance / np.diag(covariance)
    units = np.outer(system.scales, system.scales)
    return eigh(system.diffusion(system.attractor) / units, covariance / units)[1].T / system.scales


class Problem:
    """`heights` gives the target's walls and then the drift's kinks. Every point and coefficient is in z."""

    def __init__(self, system: System, target: Target, eps: float) -> None:
        self.system, self.eps, self.clauses, self.wall_count = system, eps, target.clauses, len(target.walls)
        self.limits = _limits(system)
        self.traps = _traps(system, target, eps, self.limits)
        self.frame = _frame(system, self.limits)
        self.inverse = np.linalg.inv(self.frame)
        self.attractor, self.starts = self.frame @ system.attractor, system.starts @ self.frame.T
        self.scales = np.sqrt(np.diag(self.frame @ system.covariance @ self.frame.T))

        curves = [*target.walls, *system.kinks]
        self.curve_count = len(curves)
        self.level, self.heights = self._function(target.level), self._function(curves)
        self.slopes = self._function(system.derivative(curves) @ self.inverse)
        self.drift = self._function(self.frame @ system.b)
        self.jacobian = self._function(self.frame @ system.derivative(system.b) @ self.inverse)
        slopes = system.derivative(system.a)
        self._correction = self._function(self.frame @ (system.b1 - (slopes[:, 0, 0] + slopes[:, 1, 1]) / 2))
        self._noise = self._function(self.frame @ system.sigma)

    def _function(self, expressions: object) -> Function:
        function = self.system.function(expressions)
        return lambda z: function(z @ self.inverse.T)

    def diffusion(self, z: np.ndarray) -> np.ndarray:
        """The entries 00, 01 and 11 of a, along the first axis."""
        first, second = np.moveaxis(self._noise(z), (-2, -1), (0, 1))
        return np.array([sum(first**2), sum(first * second), sum(second**2)])

    def coefficients(self, z: np.ndarray) -> np.ndarray:
        """D00, D01, D11, v0 and v1 of the generator div(D grad u) + v . grad u, along the first axis."""
        velocity = self.drift(z) + self.eps * self._correction(z)
        return np.concatenate([self.eps / 2 * self.diffusion(z), np.moveaxis(velocity, -1, 0)])
