"""A two-dimensional exit problem as numerical functions, in the linear coordinates z in which it is meshed."""

from itertools import product

import numpy as np
from scipy.linalg import eigh

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.limits import Function, limit, ray


def _limits(system: System) -> np.ndarray:
    """The bounds, drawn in to any line of constant x or y that the equations themselves let no path cross."""
    limits = system.bounds.copy()
    for axis, side in product(range(2), repeat=2):
        aside = system.attractor + 0.01 * system.scales * (np.arange(2) != axis)
        first, second = (limit(system, origin, axis, 2 * side - 1) for origin in (system.attractor, aside))
        straight = abs(first.position - second.position) < 1e-9 * system.scales[axis]
        beyond = (system.starts[:, axis] - first.position) * (2 * side - 1) > 1e-9 * system.scales[axis]
        if first.closed and straight and not beyond.any():
            limits[axis, side] = first.position
    return limits


def _traps(system: System, target: Target, eps: float, limits: np.ndarray) -> np.ndarray:
    """The limits that paths reach and then cannot leave, as at extinction, and on which the target has no point."""
    traps = np.zeros((2, 2), dtype=bool)
    for axis, side in zip(*np.nonzero(np.isfinite(limits)), strict=True):
        along, origin = np.arange(2) != axis, system.attractor
        on = np.where(along, origin, limits[axis, side])
        points = on + np.outer([0, 1e-6, 1], origin - on)
        variance, drift = system.diffusion(points)[:, axis, axis], system.function(system.b + eps * system.b1)
        pull = np.abs(system.jacobian(origin)[axis]) @ system.scales
        stuck = variance[0] < 1e-12 * variance[2] and abs(drift(on + 1e-12 * (origin - on))[axis]) < 1e-8 * pull
        reached = variance[1] > 1e-10 * variance[2]
        line = on + np.outer([*ray(0, -1), *ray(0, 1)], along * system.scales) - 1e-12 * (origin - on)
        allowed = ((line >= limits[:, 0]) & (line <= limits[:, 1]))[:, 1 - axis]
        met = target.contains(line[allowed]) | target.contains(line[allowed] + 2e-12 * (origin - on))
        traps[axis, side] = stuck and reached and not met.any()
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
