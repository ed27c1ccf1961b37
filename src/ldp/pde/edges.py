"""The lines of constant x or y that paths in the plane cannot cross, and those of them that paths cannot leave."""

from itertools import product

import numpy as np

from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.limits import limit, ray
from ldp.pde.thresholds import QUIET_DRIFT, QUIET_NOISE, REACHABLE_NOISE, SAME_PLACE, STUCK_DRIFT, STUCK_NOISE


def limits_of(system: System) -> np.ndarray:
    """The bounds, drawn in to any line of constant x or y that the equations themselves let no path cross."""
    limits = system.bounds.copy()
    for axis, side in product(range(2), repeat=2):
        direction = 2 * side - 1
        aside = system.attractor + 0.01 * system.scales * (np.arange(2) != axis)
        first = limit(system, system.attractor, axis, direction)
        if not first.closed or first.position == limits[axis, side]:
            continue
        blur = SAME_PLACE * system.scales[axis]
        straight = abs(first.position - limit(system, aside, axis, direction).position) < blur
        beyond = (system.starts[:, axis] - first.position) * direction > blur
        if straight and not beyond.any():
            limits[axis, side] = first.position
    return limits


def _holds(system: System, eps: float, point: np.ndarray, axis: int) -> bool:
    """Whether paths reach the limit of variable `axis` at `point`, and then cannot leave it, as at extinction."""
    inwards = (system.attractor - point) * (np.arange(2) == axis)
    on, near, far = system.diffusion(point + np.outer([0, 1e-6, 1], inwards))[:, axis, axis]
    beside = point + 1e-12 * inwards
    drift = system.drift(beside) + eps * system.function(system.b1)(beside)
    pull = np.abs(system.jacobian(system.attractor)[axis]) @ system.scales
    return bool(on < STUCK_NOISE * far and abs(drift[axis]) < STUCK_DRIFT * pull and near > REACHABLE_NOISE * far)


def _meets_target(target: Target, limits: np.ndarray, point: np.ndarray, axis: int) -> bool:
    """Whether the target has a point on the limit of variable `axis` through `point`."""
    system = target.system
    along = np.arange(2) != axis
    line = point + np.outer([*ray(0, -1), *ray(0, 1)], along * system.scales)
    line = line[((line >= limits[:, 0]) & (line <= limits[:, 1]))[:, 1 - axis]]
    blur = 1e-12 * (system.attractor - point) * ~along
    return bool(target.contains(line - blur).any() or target.contains(line + blur).any())


def traps_of(target: Target, eps: float, limits: np.ndarray) -> np.ndarray:
    """The limits that hold paths, and on which the target has no point."""
    system = target.system
    traps = np.zeros((2, 2), dtype=bool)
    for axis, side in np.argwhere(np.isfinite(limits)):
        point = np.where(np.arange(2) == axis, limits[axis, side], system.attractor)
        traps[axis, side] = _holds(system, eps, point, axis) and not _meets_target(target, limits, point, axis)
    return traps


def dead_corners(target: Target, eps: float, limits: np.ndarray) -> list[np.ndarray]:
    """The corners outside the target where two limits meet that both hold paths."""
    system = target.system
    found = []
    for corner in map(np.array, product(*limits)):
        if not np.isfinite(corner).all():
            continue
        inwards = 1e-9 * (system.attractor - corner)
        in_target = target.contains(corner + np.outer([-1, 1], inwards)).any()
        if not in_target and all(_holds(system, eps, corner, axis) for axis in range(2)):
            found.append(corner)
    return found


def is_dead_end(target: Target, limits: np.ndarray, well: np.ndarray) -> bool:
    """Whether the noise vanishes at a stable point: altogether, or across a limit on which the target has no point."""
    system = target.system
    quiet = np.diag(system.diffusion(well)) < QUIET_NOISE * np.diag(system.diffusion(system.attractor))
    on_limit = (np.abs(limits - well[:, None]) < 1e3 * SAME_PLACE * system.scales[:, None]).any(axis=1)
    held = quiet & on_limit
    confined = [axis for axis in range(2) if held[axis] and not _meets_target(target, limits, well, axis)]
    return bool(quiet.all() or confined)


def is_still_across(system: System, eps: float, point: np.ndarray) -> bool:
    """Whether there is a direction in which neither the noise nor the drift moves a path at `point`."""
    variances, directions = np.linalg.eigh(system.diffusion(point) / np.outer(system.scales, system.scales))
    drift = (system.drift(point) + eps * system.function(system.b1)(point)) / system.scales
    rate = np.abs(np.linalg.eigvals(system.jacobian(system.attractor))).max()
    return bool(abs(variances[0]) < QUIET_NOISE * rate and abs(drift @ directions[:, 0]) < QUIET_DRIFT * rate)
