"""The errors that come from what lies beside the path: the drift and the noise there, bounds, and other walls."""

import math

import numpy as np
from scipy.special import erfc

from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, apply
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.equation import outer
from ldp.asymptotics.second_order.expansion import BESIDE_PATH, NEAR_BOUND, NEAR_WALL, Effect
from ldp.asymptotics.second_order.rate import Rate

_STAGES = [1, 4]
"""Two stages of each step are enough for an error."""
_RADII = 1.3 * 2.0 ** (np.arange(-14, 1) / 2)
"""As parts of the distance at which the action across the path would equal the barrier."""


def tail(gap: float, eps: np.ndarray) -> np.ndarray:
    """The chance that a Gaussian strays, to either side, as far as costs the action `gap`."""
    return erfc(np.sqrt(gap / eps))


class Tube:
    """Points of the path from its end backwards, with the covariance of the paths about them at equal action."""

    def __init__(self, ham: Hamiltonian, rate: Rate) -> None:
        self.ham, self.action = ham, rate.action
        parts = []
        for carried in (rate.arriving, rate.leaving):
            leg, points = carried.leg, carried.leg.points
            durations = np.broadcast_to(leg.steps[:, None] / len(_STAGES), points.s.shape)
            arrays = points.z, points.momentum, points.log_hessian(leg.hessians), carried.covariances, durations
            parts.append([np.concatenate(array[:, _STAGES]) for array in arrays])
        self.z, self.p, self.hessians, covariances, self.durations = map(np.concatenate, zip(*parts, strict=True))
        reach = apply(covariances, self.p)
        self.covariances = covariances - outer(reach, reach) / (np.vecdot(reach, self.p)[:, None, None] + 1e-300)

    def probes(self, eps: np.ndarray) -> tuple[Effect, float]:
        """What h has across the path beyond its Taylor polynomial of degree 4, which is all that the correction sees.

        With it comes the square of that polynomial's cubic term, summed along the path, as a coefficient of eps.
        """
        variances, axes = np.linalg.eigh(self.covariances)
        offsets = (axes * np.sqrt(np.maximum(variances, 0))[:, None]).mT[:, 1:]
        radii = math.sqrt(2 * self.action) * _RADII
        centre = self._energy(0 * offsets[:, :1])
        ahead, behind = (np.array([self._energy(sign * r * offsets) - centre for r in radii]) for sign in (1, -1))
        even = (ahead + behind) / (2 * radii[:, None, None] ** 2)
        odd = (ahead - behind) / (2 * radii[:, None, None])
        span = radii[1] ** 2 - radii[0] ** 2
        quartic = (even[1] - even[0]) / span
        cubic = (odd[1] - odd[0]) / span
        beyond = (even - even[0] - np.multiply.outer(radii**2 - radii[0] ** 2, quartic)) * radii[:, None, None] ** 2

        is_out = [self._is_out(r * offsets) | self._is_out(-r * offsets) for r in radii]
        actions = np.where(is_out, 0.0, np.abs(beyond)).sum(axis=-1) @ self.durations
        changes = np.fmin(actions / eps[:, None], thresholds.SATURATION)
        chances = math.log(2) * radii * np.exp(-(radii**2) / (2 * eps[:, None])) / np.sqrt(2 * math.pi * eps[:, None])
        evidence = "the drift or the noise beside the path is too far from its Taylor series"
        effect = Effect(BESIDE_PATH, evidence, np.vecdot(chances, changes))
        return effect, float(np.sum((self.durations @ np.abs(cubic)) ** 2))

    def _energy(self, offsets: np.ndarray) -> np.ndarray:
        z, p = self.z[:, None] + offsets, self.p[:, None] + offsets @ self.hessians
        return np.vecdot(self.ham.drift(z), p) + self.ham.power(z, p)

    def _is_out(self, offsets: np.ndarray) -> np.ndarray:
        return self.ham.excess(self.z[:, None] + offsets).any(axis=-1)

    def bounds(self, eps: np.ndarray) -> Effect:
        distances = np.abs(self.z - self.ham.bounds[:, None]).min(axis=0)
        variances = np.maximum(np.diagonal(self.covariances, axis1=1, axis2=2), 1e-300)
        gap = np.min(distances**2 / (2 * variances))
        return Effect(NEAR_BOUND, "the noise carries paths to a reflecting bound", tail(gap, eps))

    def corners(self, target: ScaledTarget, z: np.ndarray, eps: np.ndarray) -> Effect:
        """The exit points spread about `z`, and may reach the end of its wall, or another part of the target."""
        gap = corner_gap(target, z, self.covariances[0])
        return Effect(NEAR_WALL, f"the target has a corner near {self.ham.text(z)}", tail(gap, eps))


def corner_gap(target: ScaledTarget, z: np.ndarray, covariance: np.ndarray) -> float:
    """The least action for points that spread along the wall through `z` to leave its clause or to enter another."""
    if target.walls.count < 2:
        return math.inf
    values, slopes = target.walls.values(z), target.walls.slopes(z)
    gaps = values**2 / (2 * np.maximum(np.vecdot(slopes @ covariance, slopes), 1e-300))
    gaps = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf)
    own = np.nanargmin(np.abs(target.walls.distances(z)))
    found = [math.inf]
    for clause in target.clauses:
        others = [wall for wall in clause if wall != own]
        unmet = [gaps[wall] for wall in others if values[wall] < 0]
        found.append(max(unmet) if unmet else min(gaps[others], default=math.inf))
    return float(min(found))
