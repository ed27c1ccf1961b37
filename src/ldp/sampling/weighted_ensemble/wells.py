"""The stable states in which walkers can linger on their way."""

from typing import NamedTuple

import numpy as np

from ldp.model.fixed_points import newton, stability
from ldp.model.system import System, lyapunov
from ldp.sampling.stepper import Stepper, advance

MOST_WELLS = 12
PROBES = 128


class Well(NamedTuple):
    centre: np.ndarray
    whiten: np.ndarray  # a lower triangular map from offsets to standard deviations
    rate: float  # of the slowest relaxation

    @property
    def affine(self) -> np.ndarray:
        """The same map, acting on (x, 1)."""
        return np.column_stack([self.whiten, -self.whiten @ self.centre])

    def in_core(self, x: np.ndarray) -> np.ndarray:
        return np.sum(((x - self.centre) @ self.whiten.T) ** 2, axis=-1) < len(self.centre)


def well_at(system: System, eps: float, centre: np.ndarray) -> Well:
    """The well of a stable fixed point. Directions that little noise reaches get a width all the same."""
    covariance = lyapunov(system.jacobian(centre), np.nan_to_num(system.diffusion(centre)))
    sizes = np.diag(covariance)
    sizes = np.where(sizes > 1e-12 * system.scales**2, sizes, system.scales**2)
    root = np.linalg.cholesky(eps * (covariance + np.diag(sizes) / 100))
    return Well(centre, np.tril(np.linalg.inv(root)), stability(system, centre))


def further_wells(system: System, stepper: Stepper, wells: list[Well], x: np.ndarray) -> list[Well]:
    """Wells outside the target, other than `wells`, to which the noiseless flow carries any of the walkers `x`.

    Where the flow rests on a bound or circles a cycle, the point that it has reached stands in for a fixed point.
    """
    found: list[Well] = []
    still, span = stepper._replace(eps=0.0), int(4 / (min(well.rate for well in wells) * stepper.dt)) + 1
    x = x[:: len(x) // PROBES + 1].copy()
    for _ in range(8):
        stopped = np.isfinite(advance(still, x[None], span, np.uint64(0), False)[1][0])
        x = x[~stopped & ~np.any([well.in_core(x) for well in wells], axis=0)]
        if not len(x):
            return []
    while len(x) and len(wells) + len(found) < MOST_WELLS:
        root = newton(system, x[0])
        stable = root is not None and stability(system, root) and (root == np.clip(root, *system.bounds.T)).all()
        well = well_at(system, stepper.eps, root) if root is not None and stable else wells[0]._replace(centre=x[0])
        if any(known.in_core(well.centre) for known in wells + found):
            x = x[1:]
        else:
            found.append(well)
            x = x[1:][~well.in_core(x[1:])] if stable else x[:0]
    return found
