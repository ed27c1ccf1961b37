"""The derivatives of f on a wall, where the chance of leaving, exp(f / eps), is 1.

Those along the wall follow from its shape, and those along the path from the backward equation.
"""

from functools import partial

import numpy as np

from ldp.asymptotics.boundary_value import OnWall
from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.second_order.equation import Points, Stencil, Vertices, inner, outer, symmetrised
from ldp.asymptotics.second_order.legs import Derivatives
from ldp.asymptotics.second_order.stepping import at_end


class Wall:
    """The wall's function g is scaled so that its gradient is the momentum p. Then f0 = g (1 + m), with m(0) = 0."""

    def __init__(self, ham: Hamiltonian, orbit: Orbit, ending: OnWall) -> None:
        self._ham = ham
        self._ending = ending
        self._scale = orbit.spare
        self.last = len(orbit.costs)
        self.locate = partial(Points.of, orbit)
        z, p = np.split(orbit.polynomial.nodes[-1], 2)
        self._point = Points(z, p, np.ones(()), 0.0)
        self._velocity, force = np.split(at_end(ham.field(orbit.polynomial.stages[-1])), 2)
        self._power = p @ self._velocity
        self._delay = p / self._power
        """The gradient of the time to the wall."""
        self._bend = self._bends(z)
        missing = force - self._bend @ self._velocity
        self._m_slope = (missing - self._delay * (missing @ self._velocity) / 2) / self._power
        self.hessian = self._bend + outer(p, self._m_slope) + outer(self._m_slope, p)

    def _bends(self, z: np.ndarray) -> np.ndarray:
        return self._scale * self._ending.walls.bends(z)[..., self._ending.active[0], :, :]

    def derivatives(self, covariance: np.ndarray, spacing: float) -> tuple[Derivatives, float]:
        """What the leg into the wall starts from, and Z there."""
        z, p, velocity, delay = self._point.z, self._point.gradient, self._velocity, self._delay
        vertices = Vertices(self._ham, self._point, self.hessian, covariance, spacing)
        along = np.eye(len(z)) - outer(velocity, delay)
        tangential = along @ covariance @ along.T
        stencil = Stencil(tangential, spacing)
        bends = self._bends(z + stencil.offsets)
        twist = stencil.gradient(bends)

        third = twist + symmetrised(np.multiply.outer(self._m_slope, self._bend))
        missing = -vertices.centre.rate(self.hessian, vertices.feedback) - third @ velocity
        rate = missing @ velocity
        m_bend = missing - (outer(delay, rate) + outer(rate, delay)) / 2 + outer(delay, delay) * (rate @ velocity) / 3
        m_bend /= self._power
        third += symmetrised(np.multiply.outer(p, m_bend))
        slope = -vertices.forcing * delay

        # The covariance is `tangential` plus the symmetric product of the velocity and `lag`.
        lag = covariance @ delay - velocity * (delay @ covariance @ delay) / 2
        fourth = stencil.trace(inner(bends, tangential)) + 4 * inner(twist, tangential) @ tangential @ self._m_slope
        fourth += 2 * inner(self._bend, tangential) * inner(m_bend, tangential)
        fourth += 4 * inner(self._bend @ tangential, tangential @ m_bend)
        third_rate = -vertices.cubic - symmetrised(np.tensordot(vertices.feedback.T, third, 1))
        fourth += 2 * lag @ inner(third_rate, covariance + tangential)
        slope_rate = -vertices.feedback.T @ slope - vertices.slope_source(third, np.zeros(()))
        second = -vertices.forcing / self._power * inner(self._bend, tangential) + 2 * lag @ slope_rate
        return Derivatives(third, 0.0, slope), float(second / 2 + fourth / 8)
