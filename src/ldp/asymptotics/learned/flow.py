"""The most probable paths of a learned quasipotential: dx/dt = b + a grad V."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr
from scipy.integrate import LSODA

from ldp.asymptotics.prefactor import integrand
from ldp.model.fixed_points import newton_step
from ldp.model.system import System
from ldp.quasipotential.network import Network

LINGER = 0.01  # the radius of a fixed point's neighbourhood, in box widths
MOST_STEPS = 4000


class Uphill:
    """The flow along which V grows. Followed backwards from any point of the basin, it leads to the attractor."""

    margin = 1.0
    """Paths come to rest this many box widths outside the box, and are given up at half of it."""

    def __init__(self, system: System, network: xr.Dataset) -> None:
        self.system, self.net = system, Network.from_dataset(network)
        self.box = network["box"].values
        self.sizes = np.ptp(self.box, axis=1)
        self._noise_slope = system.function(system.derivative(system.a))
        self._integrand = integrand(system)

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.system.drift(x) + np.matvec(self.system.diffusion(x), self.net.gradient(x))

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        by_noise = np.einsum("ijk,j->ik", self._noise_slope(x), self.net.gradient(x))
        return self.system.jacobian(x) + by_noise + self.system.diffusion(x) @ self.net.hessian(x)

    def distance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """In box widths."""
        return np.linalg.norm((x - y) / self.sizes, axis=-1)

    def outside(self, x: np.ndarray) -> np.ndarray:
        """How far beyond the box, in box widths; negative inside."""
        return (np.abs(x - self.box.mean(axis=1)) / self.sizes - 0.5).max(axis=-1)

    def rest_point(self, near: np.ndarray) -> np.ndarray | None:
        """The network's own version of a fixed point of the drift, if it has one close by."""
        x = near
        for _ in range(30):
            step = newton_step(self, x)
            x = x + step
            if self.distance(step, 0 * step) < 1e-10:
                return x if self.distance(x, near) < 0.2 else None
        return None

    def integrand(self, x: np.ndarray, rest_points: Sequence[np.ndarray]) -> np.ndarray:
        """F, which is div l for unit noise.

        It vanishes at fixed points for the true V. A network's small error there would add up without end as a path
        lingers, so it is taken off in a small neighbourhood of each of the `rest_points`.
        """

        def rate(y: np.ndarray) -> np.ndarray:
            return self._integrand(y, self.net.gradient(y), self.net.hessian(y))

        return rate(x) - sum(rate(rest) * np.exp(-((self.distance(x, rest) / LINGER) ** 2)) for rest in rest_points)

    def backwards(self, starts: np.ndarray, tolerance: float, nodes: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Follow all `starts` back in time together, for as long as the caller wants or `MOST_STEPS` steps.

        Each step yields a Gauss rule for integrals over time: times, weights and positions (node, start, variable);
        then the positions at the step's end.
        """

        def velocity(_: float, flat: np.ndarray) -> np.ndarray:
            x = flat.reshape(starts.shape)
            # Paths that stray come smoothly to rest, so that they do not shorten the steps of the others.
            fade = 1 - np.clip(2 * self.outside(x)[:, None] / self.margin - 1, 0, 1) ** 2
            return np.nan_to_num(-fade * self.drift(x), posinf=0, neginf=0).ravel()

        band, floor = starts.shape[1] - 1, np.tile(tolerance * self.sizes, len(starts))
        solver = LSODA(velocity, 0, starts.ravel(), np.inf, rtol=tolerance, atol=floor, lband=band, uband=band)
        places, weights = np.polynomial.legendre.leggauss(nodes)
        for _ in range(MOST_STEPS):
            with warnings.catch_warnings(action="ignore"):  # a failure shows as a path that never arrives
                solver.step()
            if solver.status != "running":
                return
            half = solver.step_size / 2
            times = solver.t - half * (1 - places)
            positions = solver.dense_output()(times).T.reshape(nodes, *starts.shape)
            yield -times, half * weights, positions, solver.y.reshape(starts.shape)
