"""A first box for the two-dimensional solver, from least actions on coarse grids.

The solver verifies the box against paths that leak out of it. What it cannot see is a rare path that lasts very long
or for ever, so those are looked for here.
"""

from typing import NamedTuple

import numpy as np

from ldp.model.findings import UNREACHABLE, Finding, Refusal
from ldp.pde.actions import SIZE, ActionGrid, within, work
from ldp.pde.problem import Problem
from ldp.pde.thresholds import FAR_WELLS, GRID_ERROR, MARGIN, RARE, WIDENINGS
from ldp.pde.visits import Visits
from ldp.pde.wells import check_sticking, check_tail, hidden_well, stable_points, with_wells


class Survey(NamedTuple):
    """The `box`, the `wells` in it, the cells to begin with along each axis, and the `visits` that showed all that.

    The first `watched` wells may each hold a part of tau that counts. A lone well where paths begin needs no watching.
    """

    box: np.ndarray
    wells: np.ndarray
    watched: int
    counts: np.ndarray
    visits: Visits
    explored: Visits
    """Those on the wider grid that holds even the rare paths."""
    margin: float = MARGIN

    def matters(self, points: np.ndarray) -> np.ndarray:
        """Whether the equation near each point can bear on the mean time."""
        grid = self.visits.grid
        corners = points[:, None] + grid.spacing * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
        return (self.visits.excess[grid.index(corners)] < self.margin).any(axis=1)

    def towards(self, clause: int) -> "Survey | None":
        """This with a box that also holds the paths into one clause of the target; None if they are too rare."""
        visits = self.explored
        grid = visits.grid
        rarities = visits.rarity[grid.arrivals][grid.problem.clause_at(grid.points[grid.arrivals]) == clause]
        if not (margin := rarities.min(initial=np.inf) + MARGIN) < RARE + MARGIN:
            return None
        box = _hull(grid.points[visits.rarity < margin], 1.5 * grid.spacing, grid.problem.limits)
        box = _hull(np.vstack([box.T, self.box.T]), np.zeros(2), grid.problem.limits)
        wells = with_wells(grid.problem, self.wells, visits.wells[within(visits.wells, box)])
        return Survey(box, wells, len(wells) * (len(wells) > 1), _counts(visits, box), visits, visits, margin)


def _hull(points: np.ndarray, pad: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return np.clip(np.column_stack([points.min(axis=0) - pad, points.max(axis=0) + pad]), limits[:, :1], limits[:, 1:])


def widened(box: np.ndarray, amounts: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """`box` with each side moved out by its amount, in widths of the box."""
    moves = np.reshape(amounts, (2, 2)) * np.ptp(box, axis=1)[:, None] * [-1, 1]
    return np.clip(box + moves, limits[:, :1], limits[:, 1:])


def _on_open_sides(visits: Visits, values: np.ndarray) -> np.ndarray:
    """The least of `values` on each side; infinite on those at a limit."""
    grid = visits.grid
    return np.where((grid.box == grid.problem.limits).ravel(), np.inf, grid.on_sides(values))


def _connected(problem: Problem, box: np.ndarray, wells: np.ndarray) -> Visits:
    """The visits in `box`, which grows on its cheapest sides until it holds a way to the target."""
    for _ in range(40):
        visits = Visits(ActionGrid(problem, box), wells)
        if visits.is_connected:
            return visits
        sides = _on_open_sides(visits, visits.from_starts)
        if sides.min() == np.inf:
            break
        box = widened(box, 0.7 * (sides <= 2 * sides.min() + MARGIN), problem.limits)
    evidence = "no way to the target was found: it lies past a bound or a zero of the noise, or paths run away first"
    raise Refusal(Finding(UNREACHABLE, evidence))


def _explore(problem: Problem, box: np.ndarray, wells: np.ndarray, fixed: np.ndarray) -> tuple[Visits, np.ndarray]:
    """Grow `box` until it holds all that even rare paths visit. Also returns every well found, in it or not."""
    searched = np.zeros(2)
    for _ in range(WIDENINGS):
        visits = _connected(problem, box, wells)
        box = visits.grid.box
        known = len(wells)
        if (np.ptp(box, axis=1) > 3 * searched).any():
            searched = np.ptp(box, axis=1)
            wells = with_wells(problem, wells, stable_points(problem, box, fixed))
        if within(wells[known:], box).any():
            visits = Visits(visits.grid, wells)
        check_sticking(visits)
        if (hidden := hidden_well(visits)) is not None:
            wells = with_wells(problem, wells, hidden[None])
            visits = Visits(visits.grid, wells)
            check_sticking(visits)
        reached = (_on_open_sides(visits, visits.rarity) < RARE) | (_on_open_sides(visits, visits.excess) < MARGIN)
        if not reached.any():
            break
        box = widened(box, 0.5 * reached, problem.limits)
    else:
        for side in np.flatnonzero(reached).tolist():
            check_tail(visits, side)
    return visits, wells


def _crop(visits: Visits) -> np.ndarray:
    """The box about all that bears on the mean time."""
    grid = visits.grid
    points = np.vstack([grid.points[visits.excess < MARGIN], visits.wells[visits.well_excess < MARGIN]])
    return _hull(np.vstack([points, grid.problem.starts]), 1.5 * grid.spacing, grid.problem.limits)


def _with_far_wells(near: Visits, wells: np.ndarray) -> Visits:
    """A well that is too rarely reached to have been met still matters if it is about as hard to leave as to reach.

    So wide a grid cannot follow ripples. With those, a well is weighed only if it lies low on the straight line to it.
    """
    problem = near.grid.problem
    far = wells[~within(wells, near.grid.box)]
    distances = np.linalg.norm((far - problem.attractor) / problem.scales, axis=1)
    for well in far[np.argsort(distances)][:FAR_WELLS]:
        box = _hull(np.vstack([near.grid.box.T, well]), 0.1 * np.abs(well - problem.attractor), problem.limits)
        lies_high = problem.ripples and work(problem, problem.attractor, well) > MARGIN
        if lies_high or within(well[None], near.grid.box)[0]:
            continue
        visits = Visits(ActionGrid(problem, box), wells)
        if visits.is_connected and (visits.well_excess[(visits.wells == well).all(axis=1)] < MARGIN).any():
            near = visits
    return near


def _sharpened(visits: Visits, wells: np.ndarray) -> Visits:
    """The visits on a grid that holds all that bears on the mean time, and not far more."""
    problem = visits.grid.problem
    for _ in range(WIDENINGS):
        box = visits.grid.box
        crop = _crop(visits)
        reached = _on_open_sides(visits, visits.excess) < MARGIN
        if (np.ptp(crop, axis=1) < 0.4 * np.ptp(box, axis=1)).any():
            box = widened(crop, np.full(4, 0.2), problem.limits)
        elif reached.any() and visits.well_rarities[visits.well_excess < MARGIN].max(initial=0) > MARGIN:
            box = widened(box, 0.4 * reached, problem.limits)
        else:
            break
        visits = _connected(problem, box, wells)
    return visits


def _counts(visits: Visits, box: np.ndarray) -> np.ndarray:
    """Cells along each axis: more for a deeper well, and shared out as the action climbs along them."""
    actions = visits.from_wells if len(visits.wells) else visits.from_starts[None]
    climbs = np.abs(np.gradient(actions.reshape(-1, SIZE, SIZE), *visits.grid.spacing, axis=(1, 2)))
    climbs = np.where(np.isfinite(climbs), climbs, 0).reshape(2, len(actions), -1)
    along = climbs[..., visits.excess < MARGIN].mean(axis=(1, 2)) * np.ptp(box, axis=1)
    ratio = np.clip(np.nan_to_num(along[0] / along[1], nan=1), 1 / 6, 6)
    depth = visits.depths[visits.well_excess < MARGIN].max(initial=0)
    cells = np.clip((depth + MARGIN) / 3, 8, 36)
    return np.ceil(cells * ratio ** np.array([0.5, -0.5])).astype(int)


def survey(problem: Problem, way: np.ndarray, fixed: np.ndarray, known: np.ndarray) -> Survey:
    """The search starts from any points on the `way` to the target, `fixed` points and `known` wells."""
    wells = with_wells(problem, problem.attractor[None], known)
    pad = np.sqrt(2 * (RARE + MARGIN) * problem.eps) * problem.scales
    first = _hull(np.vstack([wells, problem.starts, way]), pad, problem.limits)
    near, wells = _explore(problem, first, wells, fixed)
    visits = _sharpened(_with_far_wells(near, wells), wells)
    box = _crop(visits)
    order = np.argsort(-visits.log_times)
    order = order[within(visits.wells[order], box)]
    lasting = visits.log_times[order] > (1 - GRID_ERROR) * visits.log_tau - MARGIN
    is_plain = len(order) == 1 and visits.well_rarities[order[0]] < 1
    watched = 0 if is_plain else int(lasting.sum())
    return Survey(box, visits.wells[order], watched, _counts(visits, box), visits, near)
