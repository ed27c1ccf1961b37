"""Next to a saddle, the chance of crossing is the normal distribution function of f / sqrt(eps).

This f is smooth through the saddle, however the path arrives and whatever the ratios of the eigenvalues.
"""

from collections.abc import Callable

import numpy as np

from ldp.asymptotics.boundary_value import AtSaddle
from ldp.asymptotics.collocation import GAUSS, PiecewisePolynomial
from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.second_order.equation import Points, Riccati, Vertices, inner, symmetrised
from ldp.asymptotics.second_order.legs import Derivatives, Unresolved
from ldp.asymptotics.second_order.stepping import steady

_LAST_ACTION = 1e-10
"""The orbit is used until this part of its action remains. The correction is then off by about the square root."""


class Arrival:
    """The orbit's way into a saddle, where f0 = -sqrt(2 W), with W the action still to pay; and f at the saddle."""

    def __init__(self, ham: Hamiltonian, orbit: Orbit, ending: AtSaddle, spacing: float) -> None:
        self.z = ending.saddle
        rates, modes = np.linalg.eig(ham.jacobian(self.z))
        self.rate = float(rates.real.max())
        self.last, self.locate = _approach(ham, orbit, self.rate)
        """The last node that is used, and the points at given times."""
        curvatures, directions = np.linalg.eigh(ending.hessian)
        gradient = np.sqrt(-curvatures[0]) * directions[:, 0]
        arriving = self.locate(orbit.polynomial.times[[self.last]]).gradient[0]
        self.gradient = gradient * np.sign(gradient @ ham.diffusion(self.z) @ arriving)
        unstable = modes[:, np.argmax(rates.real)]
        self.across = (unstable / (self.gradient @ unstable)).real
        """The unstable eigenvector along which f0 grows by 1."""

        point = Points(self.z, self.gradient, np.array(1e-30), -1.0)
        riccati = Riccati(ham, point)
        self.hessian = steady(riccati.backward(riccati.linear, 2), riccati.source)
        vertices = Vertices(ham, point, self.hessian, np.eye(ham.dim), spacing)
        third = steady(riccati.backward(riccati.linear, 3), vertices.cubic)
        shift = -vertices.forcing / riccati.growth
        slope = steady(riccati.backward(riccati.linear, 1), vertices.slope_source(third, shift))
        self.derivatives = Derivatives(third, float(shift), slope)


def spending(ham: Hamiltonian, orbit: Orbit) -> tuple[np.ndarray, np.ndarray]:
    """At each stage, the action spent in unit time, and the action from there to the orbit's last node."""
    powers = ham.power(*np.split(orbit.polynomial.stages, 2, axis=-1))
    later = np.cumsum([0.0, *orbit.costs[:0:-1]])[::-1]
    return powers, later[:, None] + orbit.polynomial.steps[:, None] * powers @ (GAUSS.weights - GAUSS.matrix).T


def _approach(ham: Hamiltonian, orbit: Orbit, rate: float) -> tuple[int, Callable[[np.ndarray], Points]]:
    polynomial = orbit.polynomial
    z, p = np.split(polynomial.stages, 2, axis=-1)
    _, remaining = spending(ham, orbit)
    remaining += ham.power(*np.split(polynomial.nodes[-1], 2)) / (2 * rate)
    last = int(np.sum(remaining[:, -1] > _LAST_ACTION * orbit.action))
    if not (remaining[:last] > 0).all():
        raise Unresolved
    s = np.sqrt(2 * remaining[:last, :, None])
    stages = np.concatenate([z[:last], p[:last] / s, np.log(s)], axis=-1)
    smooth = PiecewisePolynomial(polynomial.times[: last + 1], np.empty(0), stages)

    def locate(times: np.ndarray) -> Points:
        values = smooth(times)
        return Points(values[..., : ham.dim], values[..., ham.dim : -1], np.exp(values[..., -1]), -1.0)

    return last, locate


def logarithm(point: Points, hessian: np.ndarray, covariance: np.ndarray, f: Derivatives) -> tuple[Derivatives, float]:
    """The derivatives of eps log(chance) from those of f, and by how much its Z exceeds s times that of f.

    Away from the saddle, eps log(chance) = -f^2 / 2 - eps log|f| - eps^2 / f^2, up to a constant.
    """
    s, gradient = float(point.s), point.gradient
    third = s * f.third - symmetrised(np.multiply.outer(gradient, hessian))
    slope = s * f.slope + (1 / s - f.shift) * gradient
    mean = f.shift + inner(hessian, covariance) / 2
    mean_slope = f.slope + inner(f.third, covariance) / 2
    reach = covariance @ gradient
    excess = mean / s - mean**2 / 2 + (reach @ gradient / 2 - 1) / s**2 - reach @ mean_slope
    excess -= inner(hessian @ covariance, covariance @ hessian) / 4
    return Derivatives(third, s * f.shift - np.log(s), slope), float(excess)
