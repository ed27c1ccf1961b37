"""The stable states in which walkers can linger on their way."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ldp.detours import wells as detours
from ldp.landscape.attractors import lyapunov, stability
from ldp.landscape.roots import newton
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.stepper import Stepper, advance
from ldp.sampling.weighted_ensemble.thresholds import MOST_WELLS, NEGLIGIBLE

# How many walkers are let flow, how many of their ends are looked at, and for how many double steps.
PROBES, TRIALS, ORBIT = 128, 4, 1000


class Well(NamedTuple):
    centre: np.ndarray
    whiten: np.ndarray  # a lower triangular map from offsets to standard deviations
    rate: float  # of the slowest relaxation
    cyclic: bool = False  # the centre is only one point of a cycle
    has_core: bool = True
    expected: detours.Well | None = None  # what the actions say of it, if they say that it counts

    def affine(self, side: np.ndarray) -> np.ndarray:
        """The same map and then the direction `side`, acting on (x, 1)."""
        rows = np.vstack([self.whiten, side])
        return np.column_stack([rows, -rows @ self.centre])

    def without_core(self) -> "Well":
        """The well as a place to measure distances from, which gives its colour to no walker."""
        return self._replace(whiten=1e6 * self.whiten, has_core=False)

    def in_core(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.sum(((x - self.centre) @ self.whiten.T) ** 2, axis=-1) < len(self.centre)


def well_at(system: System, eps: float, centre: np.ndarray) -> Well:
    """The well of a stable fixed point. Directions that little noise reaches get a width all the same."""
    covariance = lyapunov(system.jacobian(centre), np.nan_to_num(system.diffusion(centre)))
    sizes = np.diag(covariance)
    sizes = np.where(sizes > 1e-12 * system.scales**2, sizes, system.scales**2)
    root = np.linalg.cholesky(eps * (covariance + np.diag(sizes) / 100))
    return Well(centre, np.tril(np.linalg.inv(root)), stability(system, centre))


def expected_wells(system: System, target: Target, eps: float, guide: xr.Dataset | None) -> list[Well]:
    """The attractor's well, and then those that hold a part of the mean time by the actions of the ways in and out."""
    home = well_at(system, eps, system.attractor)
    others = []
    for expected in detours.wells_that_matter(system, target, eps, guide):
        centre = expected.centre
        is_home = np.allclose((centre - home.centre) / system.scales, 0, atol=1e-6)
        if expected.share < NEGLIGIBLE and not (is_home and (system.starts == system.attractor).all()):
            continue
        if is_home:
            home = home._replace(expected=expected)
        elif not expected.cyclic and stability(system, centre):
            others.append(well_at(system, eps, centre)._replace(expected=expected))
        else:
            others.append(home._replace(centre=centre, cyclic=expected.cyclic, expected=expected))
    return [home, *others][:MOST_WELLS]


def climbing_rate(system: System, well: Well) -> float:
    """How fast a well relaxes along the way in and out. In a narrow trench that is far above its slowest rate."""
    if well.expected is None:
        return well.rate
    offsets = (well.expected.approach - well.centre) / system.scales
    way = offsets[np.argmax(np.vecdot(offsets, offsets))]
    if not way.any():
        return well.rate
    jacobian = system.jacobian(well.centre) * system.scales / system.scales[:, None]
    return float(np.fmax(-way @ jacobian @ way / (way @ way), well.rate))


def _well_holding(system: System, stepper: Stepper, wells: list[Well], x: np.ndarray) -> Well | None:
    """The new well in which the noiseless flow keeps `x`, if there is one.

    Where the flow presses on a bound or circles a cycle, `x` stands in for a fixed point. A point that only creeps over
    a plateau is in no well: paths would not forget their past there.
    """
    root = newton(system, x)
    if root is not None and stability(system, root) and (root == np.clip(root, *system.bounds.T)).all():
        well = well_at(system, stepper.eps, root)
        if not any(known.in_core(root) for known in wells):
            return well
    well, walker, orbit = wells[0]._replace(centre=x, expected=None), x[None, None].copy(), np.empty((ORBIT, len(x)))
    for k in range(ORBIT):
        if np.isfinite(advance(stepper._replace(eps=0.0), walker, 2, np.uint64(0), False)[1]).any():
            return None
        orbit[k] = walker
    near, beyond = well.in_core(orbit), x + 10 * stepper.dt * system.drift(x)
    if any(known.in_core(orbit).any() for known in wells):
        return None
    if len(returns := np.flatnonzero(near[1:] & ~near[:-1])):
        period = 2 * stepper.dt * (returns[0] + 2)
        return well._replace(rate=min(well.rate, 0.25 / period), cyclic=True)
    return well if near.all() and (beyond != np.clip(beyond, *system.bounds.T)).any() else None


def further_wells(system: System, stepper: Stepper, wells: list[Well], x: np.ndarray) -> list[Well]:
    """Wells outside the target, other than `wells`, to which the noiseless flow carries any of the walkers `x`."""
    span, x = int(4 / (min(well.rate for well in wells) * stepper.dt)) + 1, x[:: len(x) // PROBES + 1].copy()
    for _ in range(8):
        stopped = np.isfinite(advance(stepper._replace(eps=0.0), x[None], span, np.uint64(0), False)[1][0])
        x = x[~stopped & ~np.any([well.in_core(x) for well in wells], axis=0)]
        if not len(x):
            return []
    found: list[Well] = []
    for _ in range(min(TRIALS, MOST_WELLS - len(wells))):
        if len(x):
            well = _well_holding(system, stepper, wells + found, x[0])
            found += [well] if well else []
            x = x[~(well or wells[0])._replace(centre=x[0]).in_core(x)]
    return found


def scattered(system: System, sink: Target | None, well: Well, x: np.ndarray) -> np.ndarray:
    """Points outside the sink, in all directions from the well and up to three times as far as the walkers `x`."""
    furthest = np.linalg.norm((x - well.centre) @ well.whiten.T, axis=1).max(initial=0)
    offsets = np.random.default_rng(0).normal(size=(PROBES - 1, system.dim))
    offsets *= (furthest * np.linspace(0.5, 3, len(offsets)) / np.linalg.norm(offsets, axis=1))[:, None]
    points = np.clip(well.centre + offsets @ np.linalg.inv(well.whiten).T, *system.bounds.T)
    return points[~sink.contains(points)] if sink else points
