"""The places in the plane that hold paths: for long, as wells and cycles do, or for ever."""

import numpy as np
from scipy import ndimage

from ldp.landscape.fields import Scaled
from ldp.landscape.fixed_points import fixed_points_from
from ldp.landscape.flow import follow
from ldp.model.display import point_text
from ldp.model.findings import ABSORBED, RUNAWAY, Cause, Finding, Refusal
from ldp.pde.actions import SIZE, lattice
from ldp.pde.limits import first_zero
from ldp.pde.problem import Problem
from ldp.pde.thresholds import HELD, RARE, SAME_WELL, SLOWEST_DECAY
from ldp.pde.visits import Visits

FAR_GUESSES = np.outer(2.0 ** np.arange(1, 11), np.exp(2j * np.pi * np.arange(12) / 12)).reshape(-1, 1).view(float)
"""Twelve directions, at 2 to 1000 widths of a box."""
_FATES = {RUNAWAY: "run away past", ABSORBED: "stick where the noise vanishes, at"}


def never_arriving(problem: Problem, cause: Cause, z: np.ndarray) -> Refusal:
    """The refusal for paths that are lost at `z`."""
    x = problem.inverse @ z
    evidence = f"the mean time is infinite: some paths {_FATES[cause]} {point_text(x)}, and never come back"
    return Refusal(Finding(cause, evidence, tuple(x.tolist())))


def with_wells(problem: Problem, wells: np.ndarray, found: np.ndarray) -> np.ndarray:
    """`wells`, and after them those of `found` that are new and outside the target."""
    for well in found[~(problem.level(found) >= 0)]:
        size = np.abs(well - problem.attractor) + problem.scales * np.sqrt(problem.eps)
        if not (np.abs(wells - well) < SAME_WELL * size).all(axis=1).any():
            wells = np.vstack([wells, well])
    return wells


def stable_points(problem: Problem, box: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Those that Newton's method finds from a lattice on `box`, from far outside, from the bands and from `known`."""
    far = box.mean(axis=1) + FAR_GUESSES * np.ptp(box, axis=1) / 2
    guesses = [np.vstack([lattice(box, 16).reshape(-1, 2), far, known]) @ problem.inverse.T]
    seeds = np.vstack([problem.attractor, lattice(box, 3).reshape(-1, 2)])
    for band in problem.bands:
        if np.abs(band.slopes(seeds) * np.ptp(box, axis=1)).max() > 16:
            guesses += [band.sheet.project(seeds @ problem.inverse.T, level) for level in (-2, -1, 0, 1, 2)]
    x = np.vstack(guesses)
    points, is_stable = fixed_points_from(problem.system, x[np.isfinite(x).all(axis=1)])
    return points[is_stable] @ problem.frame.T


def hidden_well(visits: Visits) -> np.ndarray | None:
    """Where the flow leads from the place that paths reach and that is furthest from leading to anything known.

    That is a well on a bound, or a cycle, or one that Newton's method missed. Paths may also be found to run away.
    """
    problem = visits.grid.problem
    returns = np.nan_to_num(visits.returns(), posinf=0) * (visits.rarity < RARE)
    if returns.max() < HELD:
        return None
    seed = visits.grid.points[returns.argmax()]
    field = Scaled(problem.system)
    trajectory = follow(field, field.scaled(problem.inverse @ seed))
    points = field.unscaled(trajectory.points) @ problem.frame.T
    if trajectory.fate in ("home", "undefined") or (problem.level(points) >= 0).any():
        return None
    if trajectory.fate == "runaway":
        raise never_arriving(problem, RUNAWAY, seed)
    return points[-1]


def check_sticking(visits: Visits) -> None:
    """Refuse if paths reach a limit, a corner or a well that they can never leave."""
    grid = visits.grid
    problem = grid.problem
    at_limit = grid.box == problem.limits
    nodes = [grid.line(side) for side in np.flatnonzero(problem.traps & at_limit).tolist()]
    nodes += [grid.index(corner[None]) for corner in problem.dead_corners if (corner == grid.box.T).any(axis=0).all()]
    for chosen in nodes:
        likeliest = chosen[visits.rarity[chosen].argmin()]
        if visits.rarity[likeliest] < RARE:
            raise never_arriving(problem, ABSORBED, grid.points[likeliest])
    for well in visits.wells[visits.well_rarities < RARE]:
        if problem.is_dead_end(well):
            raise never_arriving(problem, ABSORBED, well)
    if (point := _sticky_rim(visits)) is not None:
        raise never_arriving(problem, ABSORBED, point)


def _sticky_rim(visits: Visits) -> np.ndarray | None:
    """A point that paths reach on a slanted or curved line where the noise ends, and no drift leads back from it.

    None if the target meets that line too, as paths may then get there along it.
    """
    grid = visits.grid
    problem = grid.problem

    def is_noisy(z: np.ndarray) -> np.ndarray:
        axx, axy, ayy = problem.diffusion(z)
        return axx * ayy > axy**2

    inner = np.s_[1:-1, 1:-1]
    points = grid.points.reshape(SIZE, SIZE, 2)[inner]
    noisy = is_noisy(points)
    on_rim = noisy & ndimage.binary_dilation(~noisy)
    rarity = np.where(on_rim, visits.rarity.reshape(SIZE, SIZE)[inner], np.inf)
    if not rarity.min() < RARE or (on_rim & grid.arrivals.reshape(SIZE, SIZE)[inner]).any():
        return None
    inside = points.reshape(-1, 2)[rarity.argmin()]
    outside = points[~noisy][np.abs((points[~noisy] - inside) / grid.spacing).sum(axis=1).argmin()]
    fraction = first_zero(lambda t: 1.0 * is_noisy(inside + t[..., None] * (outside - inside)), np.array([0.0, 1.0]))
    point = inside + fraction * (outside - inside)
    return point if problem.is_still_across(point) else None


def check_tail(visits: Visits, side: int) -> None:
    """Refuse if the time spent far out towards `side`, away from the target, does not fall off with the distance."""
    grid = visits.grid
    problem = grid.problem
    axis, upper = divmod(side, 2)
    if grid.arrivals[grid.line(side)].any():
        return
    distance = abs(grid.box[axis, upper] - problem.attractor[axis]) / grid.spacing[axis]
    lines = grid.line(side), grid.line(side, min(int(distance / 2), SIZE - 1))
    outer, halfway = (line[visits.rarity[line].argmin()] for line in lines)
    variances = problem.diffusion(grid.points[[outer, halfway]])[2 * axis]
    decay = visits.rarity[outer] - visits.rarity[halfway] + np.log(variances[0] / variances[1])
    if decay < SLOWEST_DECAY * np.log(2):
        raise never_arriving(problem, RUNAWAY, grid.points[outer])
