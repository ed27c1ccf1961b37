"""A first guess at the time step. Samplers verify the guess with shadow walkers."""

import numpy as np
import xarray as xr

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.thresholds import STABLE

PROBES = 16
# A path and its shadow take this many steps for each dt.
PAIR = 1.5


def _surroundings(system: System, eps: float) -> np.ndarray:
    """Points three standard deviations from the attractor."""
    variances, axes = np.linalg.eigh(system.covariance / np.outer(system.scales, system.scales))
    directions = np.random.default_rng(0).normal(size=(PROBES // 2, system.dim))
    directions *= 3 / np.linalg.norm(directions, axis=1, keepdims=True)
    offsets = directions * np.sqrt(eps * np.abs(variances)) @ axes.T * system.scales
    return np.clip(system.attractor + np.vstack([offsets, -offsets]), *system.bounds.T)


def _along(guide: xr.Dataset, name: str) -> np.ndarray:
    """A few of the rows of a variable that follows the paths."""
    rows = guide[name].values.reshape(-1, guide.sizes["variable"])
    return rows[:: len(rows) // (2 * PROBES) + 1]


def _fastest_rate(system: System, points: np.ndarray) -> float:
    jacobians = system.jacobian(points)
    scaled = jacobians[np.isfinite(jacobians).all(axis=(1, 2))] * system.scales / system.scales[:, None]
    # The stepper watches the symmetric part, whose decay is the faster if the eigenvectors are skew.
    return max(np.abs(np.linalg.eigvals(scaled)).max(), -np.linalg.eigvalsh(scaled + scaled.mT).min() / 2)


def step_in_well(system: System, centre: np.ndarray, rate: float, height: float, tolerance: float) -> float:
    """As `first_step`, for another well, which relaxes at `rate` and is `height` times eps deep."""
    return 1 / max(_fastest_rate(system, centre[None]) / STABLE, rate * float(np.sqrt((1 + height) / (16 * tolerance))))


def first_step(
    system: System, target: Target | None, eps: float, tolerance: float, guide: xr.Dataset | None = None
) -> float:
    """A step for which `heun` should be off by about `tolerance` in the exit time, and stable at twice its size.

    On the linearised system, Heun's rule changes the covariance S by -(dt^2/4) J S J^T. Seen along the momentum p,
    that is a relative error in the barrier, which V/eps amplifies; a quarter of it is typical, as wells flatten towards
    their rims. Stiff modes that p has no part in limit only the stability. Without a guide, the walls' normals stand in
    for p, and their Gaussian distance for V/eps.
    """
    covariance, jacobian = system.covariance, system.jacobian(system.attractor)
    points = np.vstack([system.attractor, _surroundings(system, eps)])
    if guide is not None and guide.sizes["channel"]:
        momenta, height = _along(guide, "momentum"), float(guide.action) / eps
        points = np.vstack([points, _along(guide, "path"), _along(guide, "descent")])
    else:
        walls = list(target.walls if target else system.x)
        momenta = system.function(system.derivative(walls))(points).reshape(-1, system.dim)
        g = system.function(walls)(points)
        with np.errstate(all="ignore"):
            deviations = 3 * np.abs(g[0]) / np.fmax.reduce(np.abs(g - g[0]))
        height = float(np.fmin(deviations.min() ** 2 / 2, 10))
    amplification = 1 + height

    points = np.vstack([points, system.starts[:PROBES]])
    outside = ~target.contains(points) if target else np.ones(len(points), dtype=bool)
    fastest = _fastest_rate(system, points[outside])

    rates = np.linalg.eigvals(jacobian)
    p = momenta[np.isfinite(momenta).all(axis=1)]
    change, size = np.sum(p @ jacobian @ covariance * (p @ jacobian)), np.sum(p @ covariance * p)
    rate_squared = max(change / size if size > 0 else 0, np.abs(rates).min() ** 2)
    # Heun's rule also feeds an oscillation, by (omega dt)^4 / 8 a step, which counts against a weak damping.
    feeding = np.max(rates.imag**4 / -rates.real) / 8
    return 1 / max(
        fastest / STABLE,
        float(np.sqrt(amplification * rate_squared / (16 * tolerance))),
        float(np.cbrt(amplification * feeding / tolerance)),
    )
