"""The time to a wall that follows the separatrix: that of the transition, times the mean chance of crossing from there.

That chance is 1/2 + f / sqrt(2 pi eps), where f is small on the wall. Its mean needs the law of the exit point, whose
moments are known in closed form along each stable eigenvector of the saddle.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import loggamma

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.equation import Stencil, inner, outer, symmetrised
from ldp.asymptotics.second_order.expansion import LEVELS
from ldp.asymptotics.second_order.rate import Rate
from ldp.asymptotics.second_order.saddle import Arrival
from ldp.landscape.points import norm

_CHANCE = math.sqrt(2 / math.pi)
"""The relative change of the chance of crossing, for f = sqrt(eps)."""
_MEAN_DISTANCE = math.sqrt(math.pi / 2)
"""The mean of |f0| / sqrt(eps) on the path, at the moment of exit."""
_MEAN_MARGIN, _SQUARE_MARGIN = 1e-4, 0.1
"""How far a ratio of rates is kept from 1. Poles cancel there: exactly in the mean, and nearly in the square."""


@dataclass(frozen=True)
class WallTerms:
    """The time is multiplied by 1 + sqrt(eps) first + eps second. All are given at the `LEVELS`."""

    first: np.ndarray
    second: np.ndarray
    doubt: np.ndarray
    """The error of `second`."""
    only_touches: bool = False
    """Whether the wall bends away from the separatrix. A part of `second` is then missing, and is in the doubt."""


def effective(coefficients: np.ndarray) -> float:
    """One number for a coefficient, which is constant unless a slow mode adds other powers of eps."""
    return float(np.interp(thresholds.EFFECTIVE_LEVEL, LEVELS, coefficients))


def _gain(ratio: np.ndarray) -> np.ndarray:
    return math.sqrt(2) * np.exp(loggamma(1 + ratio / 2) - loggamma((1 + ratio) / 2))


class _ExitPoint:
    """The exit point's coordinates along the saddle's stable eigenvectors, which may be complex."""

    def __init__(self, ham: Hamiltonian, rate: Rate, arrival: Arrival, eps: np.ndarray) -> None:
        # The jitter keeps the eigenvectors independent.
        jitter = 1e-8 * arrival.rate * np.random.default_rng(0).normal(size=(ham.dim, ham.dim))
        rates, modes = np.linalg.eig(ham.jacobian(arrival.z) + jitter)
        is_stable = rates.real < 0
        self.modes = modes[:, is_stable]
        self._duals = np.linalg.inv(modes)[is_stable]
        self._ratios = -rates[is_stable] / arrival.rate
        self.is_slow = self._ratios.real < thresholds.SLOW_MODE
        self._noise = self._duals @ ham.diffusion(arrival.z) / arrival.rate
        self._push = self._noise @ arrival.gradient
        self._root = np.sqrt(eps)[:, None]

        leg = rate.arriving.leg
        self.distances = leg.points.s.ravel()
        self.places = leg.points.z.reshape(-1, ham.dim) - arrival.z
        spent = leg.durations * ham.power(leg.points.z, leg.points.momentum)
        self.weights = spent.ravel() / eps[:, None] * np.exp(-(self.distances**2) / (2 * eps[:, None]))
        """The chance of leaving at each stage: it has left with the chance exp(-W / eps) when the action W remains."""

    def _lean(self, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """The ratios, kept from the resonance at 1, and the coordinates per unit of f0 of a path that comes across."""
        ratios = np.where(np.abs(self._ratios - 1) < margin, 1 + margin, self._ratios)
        return ratios, self._push / (1 - ratios)

    def offset(self, *, from_path: bool) -> np.ndarray:
        """The mean over sqrt(eps), measured from the saddle or from the path's own mean place at the moment of exit."""
        ratios, lean = self._lean(_MEAN_MARGIN)
        return lean * (from_path * _MEAN_DISTANCE - _gain(ratios))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean over sqrt(eps) and the mean square over eps, at each eps."""
        ratios, lean = self._lean(_SQUARE_MARGIN)
        sliding = (self.places @ self._duals.T + np.outer(self.distances, lean)) * self.is_slow
        mean = self.weights @ sliding / self._root - lean * _gain(ratios)
        sums = np.add.outer(ratios, ratios)
        square = self._noise @ self._duals.T / sums - sums * outer(lean, lean)
        square = square - _gain(sums) * (outer(lean, mean) + outer(mean, lean))
        return mean, square + (self.weights[:, None] * sliding.T) @ sliding / self._root[..., None] ** 2


def wall_terms(ham: Hamiltonian, target: ScaledTarget, rate: Rate) -> WallTerms:
    eps = rate.action / LEVELS
    arrival = rate.end
    assert isinstance(arrival, Arrival)
    f = arrival.derivatives
    first = np.full(eps.shape, _CHANCE * f.shift)
    if ham.dim == 1:
        return WallTerms(first, np.zeros_like(eps), np.zeros_like(eps))

    point = _ExitPoint(ham, rate, arrival, eps)
    slides = point.is_slow.any() and _varies_along_separatrix(rate, arrival, point)
    second = np.full(eps.shape, _CHANCE * (f.slope @ point.modes @ point.offset(from_path=slides)).real)
    doubt = np.zeros_like(eps)
    if slides:
        # f1 is taken from the path to the separatrix with its slope at the saddle. The local slope would do as well.
        shifts = rate.arriving.shifts.ravel() + point.distances * (f.slope @ arrival.across)
        second += _CHANCE * point.weights @ (shifts - f.shift) / np.sqrt(eps)
        doubts = point.distances * ((rate.arriving.slopes - f.slope) @ arrival.across).ravel()
        doubt = _CHANCE * np.abs(point.weights @ doubts) / (2 * np.sqrt(eps))
    if not target.clauses:
        return WallTerms(first, second, doubt)

    bend, twist = _mismatch(ham, target, arrival, point, rate.spacing)
    mean, square = point.moments()
    touching = _CHANCE * inner(bend, square).real / 2
    bent = _CHANCE * inner(np.abs(bend), np.abs(square)) / 2
    twisted = _CHANCE * np.abs(np.sum(square.reshape(len(eps), -1) @ twist.reshape(-1, ham.dim - 1) * mean, axis=1))
    unknown = bent * (thresholds.TOUCHING / math.sqrt(rate.action) + bent) + twisted
    only_touches = effective(unknown) * rate.action > thresholds.SAME_SURFACE
    return WallTerms(first + touching, second, doubt + unknown, only_touches)


def _varies_along_separatrix(rate: Rate, arrival: Arrival, point: _ExitPoint) -> bool:
    """Whether f1 changes along the slow modes. If it vanishes at the saddle with its slope, a symmetry keeps it 0."""
    f = arrival.derivatives
    least = thresholds.SAME_SURFACE / rate.action
    if np.abs(f.slope @ point.modes[:, point.is_slow]).max() > least:
        return True
    slopes, gradients = rate.arriving.slopes, rate.arriving.leg.points.gradient
    along = slopes - gradients * (np.vecdot(slopes, gradients) / np.vecdot(gradients, gradients))[..., None]
    return bool(norm(along).max() > least and abs(f.shift) > least * math.sqrt(rate.action))


def _mismatch(
    ham: Hamiltonian, target: ScaledTarget, arrival: Arrival, point: _ExitPoint, spacing: float
) -> tuple[np.ndarray, np.ndarray]:
    """The second and third derivatives of f0 on the wall, along the stable eigenvectors."""
    wall = np.nanargmin(np.abs(target.walls.distances(arrival.z)))
    scale = 1 / (target.walls.slopes(arrival.z)[wall] @ arrival.across)
    stencil = Stencil(np.eye(ham.dim), spacing)
    bends = scale * target.walls.bends(arrival.z + stencil.offsets)[:, wall]
    bend = arrival.hessian - bends[-1]
    twist = arrival.derivatives.third - stencil.gradient(bends)
    twist -= symmetrised(np.multiply.outer(bend @ arrival.across, bends[-1]))
    for _ in range(3):
        twist = np.tensordot(twist, point.modes, (0, 0))
    return point.modes.T @ bend @ point.modes, twist
