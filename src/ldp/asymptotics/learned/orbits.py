"""A network's path and momentum in the form of an orbit, so that the Riccati equation can be solved along them."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from ldp.asymptotics.boundary_value import AtPoint, Ending
from ldp.asymptotics.collocation import PiecewisePolynomial, stage_times
from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.learned.channel import Lost, path_to
from ldp.asymptotics.orbit import Orbit, kink_nodes, step_costs
from ldp.asymptotics.riccati import sweep
from ldp.quasipotential.uphill import Uphill

_STEPS_PER_NODE = 6  # of the integrator, for each step of the orbit's mesh

Motion = Callable[[np.ndarray], np.ndarray]
"""(z, p) as a function of time."""


def climb(ham: Hamiltonian, flow: Uphill, end: np.ndarray, tolerance: float) -> tuple[np.ndarray, Motion]:
    """A mesh for the network's path from the attractor, which reaches `end` at time 0; and that path."""
    times, _, x = path_to(flow, end, nodes=2, tolerance=tolerance)
    spline = CubicSpline(np.append(times, 0), np.vstack([x, end]))

    def motion(t: np.ndarray) -> np.ndarray:
        points = spline(t)
        return np.concatenate([ham.scaled(points), flow.net.gradient(points) * ham.scales], axis=-1)

    # The integrator's first steps are needlessly short.
    long_enough = times[times < -0.1 / np.abs(ham.rates).max()]
    return np.append(long_enough[:: -2 * _STEPS_PER_NODE][::-1], 0), motion


def as_orbit(ham: Hamiltonian, mesh: np.ndarray, motion: Motion, ending: Ending, spare: float = 0.0) -> Orbit:
    """The motion as it is, with a node on each kink. No equation is solved."""
    mesh = np.union1d(mesh, _kink_times(ham, mesh, motion))
    polynomial = PiecewisePolynomial(mesh - mesh[0], motion(mesh), motion(stage_times(mesh)))
    return Orbit(polynomial, ending, spare, kink_nodes(ham, polynomial), step_costs(ham, polynomial))


def _kink_times(ham: Hamiltonian, mesh: np.ndarray, motion: Motion) -> list[float]:
    def height(t: float, kink: int) -> float:
        return ham.kinks.values(motion(np.array(t))[: ham.dim])[kink]

    steps = [(first, last, kink) for kink in range(ham.kinks.count) for first, last in pairwise(mesh)]
    return [brentq(height, a, b, args=(kink,)) for a, b, kink in steps if height(a, kink) * height(b, kink) < 0]


def carried_integral(ham: Hamiltonian, flow: Uphill, x: np.ndarray) -> float:
    """I along the network's path to x, from the Riccati equation instead of the network's Hessian; NaN without one."""
    try:
        orbit = as_orbit(ham, *climb(ham, flow, x, tolerance=1e-6), AtPoint(ham.scaled(x)))
    except Lost:
        return math.nan
    inverse = np.linalg.inv(ham.frame)
    first = np.linalg.inv(np.linalg.inv(inverse @ ham.covariance @ inverse.T) - 1j * np.eye(ham.dim))
    if not (carried := sweep(ham, orbit, first, 0, len(orbit.costs), 1e-2)):
        return math.nan
    before, after = np.linalg.slogdet(carried.planes[[0, -1]])[1]
    return float(carried.logs[-1].real + after - before) / 2
