"""What the two terms miss along one line: the exact integral of a model in one variable, less its own two terms.

In one variable the time is the well's mass times the barrier's resistance, so there these are the errors themselves.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, apply
from ldp.landscape.points import norm
from ldp.model.crossings import resolved_positions

_RADII = np.geomspace(2e-4, 20, 128)
"""As parts of the distance at which a quadratic V would reach the barrier."""
_ROUNDS = (48, 72, *range(80, 129, 4))
"""The radii up to each of these are solved for together, starting from the tangent at the last one before them."""
_FITTED = 32
"""The radii that give the Taylor coefficients."""


@dataclass(frozen=True)
class Side:
    """A line from a fixed point outwards: at each radius, the point, dV/dr and the weight of the integral."""

    radii: np.ndarray
    z: np.ndarray
    slopes: np.ndarray
    weights: np.ndarray
    is_lost: bool
    """Whether the curve turned back before V had changed enough. That says nothing of the model beyond."""

    @property
    def heights(self) -> np.ndarray:
        """How far V is from its value at the fixed point."""
        return self.radii**2 / 2 + cumulative_trapezoid(self.slopes - self.radii, self.radii, initial=0)


class Line:
    """The curve through a fixed point on which all else has relaxed, with `covector` . z held at each value.

    There the drift keeps the direction that it has along `tangent` at the fixed point. V is r^2 / 2 along the tangent.
    """

    def __init__(self, ham: Hamiltonian, z: np.ndarray, tangent: np.ndarray, covector: np.ndarray) -> None:
        self.ham = ham
        self.z = z
        self.tangent = tangent
        self.covector = covector
        self._direction = ham.jacobian(z) @ tangent
        self._rest = ham.drift(z)
        self._diffusion = ham.diffusion(z)
        self._is_well = not z.any()

    def sides(self, action: float) -> list[Side]:
        """Along the tangent and against it, until V has changed by `action` or the curve ends."""
        return [self._side(sign * math.sqrt(2 * action) * _RADII, action) for sign in (1, -1)]

    def _side(self, radii: np.ndarray, action: float) -> Side:
        radii = np.append(0.0, radii)
        z, tangents, values = self._solve(radii[:1], self.z[None])
        for stop in _ROUNDS:
            new = radii[len(z) : stop + 1]
            more = self._solve(new, z[-1] + np.outer(new - radii[len(z) - 1], tangents[-1]))
            z, tangents, values = (np.vstack(pair) for pair in zip((z, tangents, values), more, strict=True))
            height = np.trapezoid(values[:, 0], radii[: len(z)])
            if not abs(height) < action:
                break
        count = max(2, int(np.logical_and.accumulate(np.isfinite(values).all(axis=1)).sum()))
        radii, z, values = radii[:count], z[:count], values[:count]

        positions = resolved_positions(self.ham.system, self.ham.unscaled(z)) if np.isfinite(z).all() else np.empty(0)
        if len(positions) > count:
            radii, *guess = (np.interp(positions, np.arange(count), column) for column in (radii, *z.T))
            z, _, values = self._solve(radii, np.column_stack(guess))
        slopes, noises, shifts = values.T
        factors = np.exp(cumulative_trapezoid(shifts, radii, initial=0))
        weights = factors / noises if self._is_well else factors
        is_lost = self.ham.dim > 1 and count <= stop
        return Side(np.abs(radii), z, slopes * np.sign(radii[-1]), weights, is_lost)

    def _solve(self, radii: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points, their tangents, and in columns dV/dr, the relative noise and the slope of Ito's factor.

        The columns are NaN where Newton's method fails.
        """
        ham, dim = self.ham, self.ham.dim
        bordered = np.zeros((len(radii), dim + 1, dim + 1))
        bordered[:, :dim, dim] = -self._direction
        bordered[:, dim, :dim] = self.covector
        for _ in range(8):
            jacobians = ham.jacobian(z)
            bordered[:, :dim, :dim] = np.where(np.isfinite(jacobians), jacobians, ham.linear)
            try:
                inverse = np.linalg.inv(bordered)
            except np.linalg.LinAlgError:
                return z, z, np.full((len(radii), 3), np.nan)
            change = -apply(inverse, np.column_stack([ham.drift(z) - self._rest, (z - self.z) @ self.covector - radii]))
            z = z + change[:, :dim]
            is_open = norm(change[:, :dim]) > 1e-5 * np.abs(radii) * norm(self.tangent)
            if not is_open.any():
                break
        forces = change[:, dim]
        tangents = inverse[:, :dim, dim]
        slow = inverse[:, dim, :dim]  # the covector that sees no relaxation onto the curve
        here, at_rest = (np.vecdot(slow, apply(a, slow)) for a in (ham.diffusion(z), self._diffusion))
        noises = np.where(at_rest > 0, here / at_rest, 1.0)
        values = np.column_stack([forces / noises, noises, np.vecdot(slow, ham.b1(z)) / noises])
        return z, tangents, np.where(is_open[:, None], np.nan, values)


def is_within(ham: Hamiltonian, target: ScaledTarget, side: Side) -> np.ndarray:
    """Which points can be reached without meeting a bound or the target."""
    is_free = ~ham.excess(side.z).any(axis=1) & (target.depth(side.z) < 0)
    is_free[0] = True
    return np.logical_and.accumulate(is_free & (side.weights > 0))


def is_before_top(side: Side, lowest: float) -> np.ndarray:
    """Which points come before the first maximum of the height that is above `lowest`."""
    return np.logical_and.accumulate((side.slopes >= 0) | (side.heights < lowest) | (side.radii == 0))


@dataclass(frozen=True)
class Laplace:
    """The Taylor coefficients of a line, along its tangent: of V, and of the logarithm of the weight."""

    cubic: float
    quartic: float
    linear: float
    quadratic: float

    @classmethod
    def of(cls, sides: list[Side], action: float) -> "Laplace":
        reach = math.sqrt(2 * action) * _RADII[_FITTED]
        rows = []
        for sign, side in zip((1, -1), sides, strict=True):
            columns = sign * side.radii / reach, sign * side.slopes, np.log(side.weights)
            rows.append(np.column_stack(columns)[side.radii <= reach])
        table = np.vstack(rows)
        if len(table) < 2 * _FITTED or not np.isfinite(table).all():
            return cls(math.nan, math.nan, math.nan, math.nan)
        fit = np.polynomial.polynomial.polyfit(table[:, 0], table[:, 1:], 5) / reach ** np.arange(6)[:, None]
        return cls(fit[2, 0] / 3, fit[3, 0] / 4, fit[1, 1], fit[2, 1])

    @property
    def correction(self) -> float:
        """The coefficient of eps in the integral over both sides."""
        even = self.quadratic + self.linear**2 / 2 - 3 * self.quartic
        return even - 3 * self.linear * self.cubic + 7.5 * self.cubic**2

    def remainder(self, side: Side, sign: int, counted: np.ndarray, eps: np.ndarray) -> np.ndarray:
        """The integral over the `counted` points of a side less its series, as parts of the Gaussian one."""
        step = math.log(_RADII[1] / _RADII[0])
        r = np.append(side.radii, side.radii[-1] * np.exp(step * np.arange(1, len(_RADII) - _FITTED)))
        if side.is_lost and counted.all():
            r = side.radii
        column = eps[:, None]
        odd = sign * (self.linear * r - self.cubic * r**3 / column)
        even = self.quadratic * r**2 - self.quartic * r**4 / column
        excess = -np.exp(-(r**2) / (2 * column)) * (1 + odd + even + odd**2 / 2)
        exponents = np.minimum(-side.heights[counted] / column, 100)
        excess[:, : counted.sum()] += side.weights[counted] * np.exp(exponents)
        return np.trapezoid(excess, r) / np.sqrt(2 * math.pi * eps)
