"""The most probable paths of a learned quasipotential: dx/dt = b + a grad V."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ldp.landscape.attractors import stability
from ldp.landscape.flow import steps
from ldp.landscape.roots import newton_step
from ldp.model.system import System
from ldp.quasipotential.network import Network
from ldp.quasipotential.thresholds import SAME_PLACE

MOST_STEPS = 4000
_STAGES = 30
_STAGE_LENGTH = 2  # in units of the attractor's slowest relaxation time
_BAND_ENTRIES = 2_000_000  # paths are followed together in batches whose Jacobian has about this many


class Step(NamedTuple):
    """One step back in time, as a Gauss rule for integrals over it. Positions are (node, start, variable)."""

    times: np.ndarray
    weights: np.ndarray
    positions: np.ndarray
    ends: np.ndarray


class Uphill:
    """The flow along which V grows. Followed backwards from any point of the basin, it leads to the attractor."""

    def __init__(self, system: System, net: Network, box: np.ndarray) -> None:
        self.system = system
        self.net = net.unbounded
        self.box = box
        self.sizes = np.ptp(box, axis=1)
        self._centre = box.mean(axis=1)

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.system.drift(x) + self._push(x, self.net.gradient(x))

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        by_noise = 0 if self.system.additive else np.einsum("ijk,j->ik", self._noise_slope(x), self.net.gradient(x))
        return self.system.jacobian(x) + by_noise + self.system.diffusion(x) @ self.net.hessian(x)

    def energy(self, x: np.ndarray) -> np.ndarray:
        """h(x, grad V), which vanishes for the true V."""
        p = self.net.gradient(x)
        return np.vecdot(p, self.system.drift(x) + self._push(x, p) / 2)

    def _push(self, x: np.ndarray, p: np.ndarray) -> np.ndarray:
        """a p."""
        return p @ self._diffusion_at_home if self.system.additive else np.matvec(self.system.diffusion(x), p)

    @cached_property
    def _diffusion_at_home(self) -> np.ndarray:
        return self.system.diffusion(self.system.attractor)

    @cached_property
    def _noise_slope(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.system.function(self.system.derivative(self.system.a))

    def distance(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """In box widths."""
        return np.linalg.norm((x - y) / self.sizes, axis=-1)

    def outside(self, x: np.ndarray) -> np.ndarray:
        """How far beyond the box, in box widths; negative inside."""
        return (np.abs(x - self._centre) / self.sizes - 0.5).max(axis=-1)

    def has_strayed(self, x: np.ndarray) -> np.ndarray:
        """Paths are given up half a box width outside the box."""
        return ~(self.outside(x) < 0.5)

    def rest_point(self, near: np.ndarray) -> np.ndarray | None:
        """The network's own version of a fixed point of the drift, if it has one close by."""
        x = near
        for _ in range(30):
            step = newton_step(self, x)
            x = x + step
            if self.distance(step, 0 * step) < 1e-10:
                return x if self.distance(x, near) < SAME_PLACE else None
        return None

    @cached_property
    def home(self) -> np.ndarray | None:
        """The network's own attractor."""
        return self.rest_point(self.system.attractor)

    def backwards(self, starts: np.ndarray, tolerance: float, nodes: int) -> Iterator[Step]:
        """Follow all `starts` back in time together, for as long as the caller wants or `MOST_STEPS` steps."""

        def velocity(_: float, flat: np.ndarray) -> np.ndarray:
            x = flat.reshape(starts.shape)
            # Paths that stray come smoothly to rest, so that they do not shorten the steps of the others.
            fade = 1 - np.clip(2 * self.outside(x)[:, None] - 1, 0, 1) ** 2
            return np.nan_to_num(-fade * self.drift(x), posinf=0, neginf=0).ravel()

        band = starts.shape[1] - 1
        floor = np.tile(tolerance * self.sizes, len(starts))
        stepping = steps(velocity, starts.ravel(), np.inf, rtol=tolerance, atol=floor, lband=band, uband=band)
        places, weights = np.polynomial.legendre.leggauss(nodes)
        for solver in islice(stepping, MOST_STEPS):
            if solver.status != "running":  # a failure shows as a path that never arrives
                return
            half = solver.step_size / 2
            times = solver.t - half * (1 - places)
            positions = solver.dense_output()(times).T.reshape(nodes, *starts.shape)
            yield Step(-times, half * weights, positions, solver.y.reshape(starts.shape))

    def integrals(
        self, starts: np.ndarray, rates: Callable[[np.ndarray], np.ndarray], tolerance: float, near: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The integrals over time of `rates` along the path to each start, and where that path begins.

        `rates(x)` has the quantities along its last axis. A path begins `near` the attractor, in box widths. Its
        integrals are NaN if it does not come from there, or if a rate is NaN on the way.
        """
        batches = np.array_split(starts, 1 + starts.size * starts.shape[1] // _BAND_ENTRIES)
        totals, beginnings = zip(*(self._integrals(batch, rates, tolerance, near) for batch in batches), strict=True)
        return np.concatenate(totals), np.concatenate(beginnings)

    def _integrals(
        self, starts: np.ndarray, rates: Callable[[np.ndarray], np.ndarray], tolerance: float, near: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """In stages, so that paths which have arrived or are lost can be dropped."""
        x = starts.copy()
        totals = np.zeros((len(x), rates(x[:1]).shape[-1]))
        if self.home is None:
            return np.full_like(totals, np.nan), x
        stage_time = _STAGE_LENGTH / stability(self.system, self.system.attractor)
        steps_left = MOST_STEPS
        for _ in range(_STAGES):
            going = (self.distance(x, self.home) > near) & ~self.has_strayed(x) & np.isfinite(totals).all(axis=1)
            if not going.any():
                break
            for step in islice(self.backwards(x[going], tolerance, nodes=2), steps_left):
                totals[going] += np.tensordot(step.weights, rates(step.positions), 1)
                x[going] = step.ends
                steps_left -= 1
                if -step.times[-1] > stage_time:
                    break
        arrived = (self.distance(x, self.home) <= near) & np.isfinite(totals).all(axis=1)
        return np.where(arrived[:, None], totals, np.nan), x
