"""Two dimensions: refine the mesh where tau is sensitive to it, and widen the box while paths leak out of it."""

import numpy as np
import xarray as xr

from ldp.model.results import exit_time
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.galerkin import Solution, solve_on
from ldp.pde.limits import NoAnswer
from ldp.pde.options import PdeOptions
from ldp.pde.problem import Problem
from ldp.pde.region import UNDEFINED, Curves, Region
from ldp.pde.survey import Survey, survey, widened

DEGREE = 6
"""Meshes are adapted at this degree. The answer comes from a higher one, and its error from their difference."""
DEEPEST = 200
"""Past this barrier over eps no mesh is tried: the default budget runs out well before it."""


def _gain(lower: Solution, higher: Solution) -> float:
    """The factor by which one more degree cut the doubts: under 0.1 where tau is smooth, near 0.5 at a corner."""
    return higher.doubts.sum() / (lower.doubts.sum() + 1e-300)


def _error(lower: Solution, higher: Solution) -> float:
    """The difference, and the doubts in case of a chance agreement, both enlarged where convergence is slow."""
    change = abs(lower.tau / higher.tau - 1) + higher.doubts.sum() / 2
    error = (1 + 6 * min(_gain(lower, higher), 1)) * change + higher.leaks.sum() + higher.other_error
    return float(error) if higher.tau > 0 and error < np.inf else np.inf


def _most_doubted(doubts: np.ndarray, goal: float) -> np.ndarray:
    """The cells that hold 98 % of the doubt, or down to 80 % where the rest is within `goal`."""
    doubts = np.nan_to_num(doubts, nan=1e200, posinf=1e200)
    ranked = np.sort(doubts)
    spared = np.clip(goal, 0.02 * ranked.sum(), 0.2 * ranked.sum())
    return doubts >= ranked[np.searchsorted(np.cumsum(ranked), spared)]


class Search:
    """The meshes tried for one value, within one budget. `best` is the latest checked solution."""

    def __init__(self, problem: Problem, first: Survey, options: PdeOptions) -> None:
        self.problem, self.first, self.tolerance, self.left = problem, first, options.rel_error, options.budget
        self.best: Solution | None = None
        self.error, self.box, self.wells, self.cells = np.inf, first.box, first.wells, 0

    def run(self) -> None:
        """Widen the box until the error is within the tolerance, or the budget is spent."""
        leaks = [np.inf] * 3
        while (leak := self._adapt()) is not None:
            leaks.append(leak.sum())
            amounts = 0.4 * (len(leaks) - 3) * (leak > self.tolerance / 30)
            box = widened(self.box, amounts, self.problem.limits)
            if leaks[-1] > leaks[-4] / 2 or (box == self.box).all():
                raise NoAnswer(
                    "some paths run away, or stick where the noise vanishes, before they reach the target, so the mean "
                    "time may be infinite; add that side to `to` with `or`, or put reflecting `bounds` before it"
                )
            self.box = box

    def _solve(self, region: Region, degree: int) -> Solution:
        self.left -= len(region.parents)
        found = solve_on(region, degree, self.wells)
        self.wells = found.wells
        return found

    def _check(self, region: Region, lower: Solution) -> Solution:
        """Raise the degree by one, and by another where that pays better than a finer mesh."""
        for degree in (DEGREE + 1, DEGREE + 2):
            higher = self.best = self._solve(region, degree)
            self.error, self.cells = _error(lower, higher), len(region.parents)
            if self.error <= self.tolerance or _gain(lower, higher) > 0.15 or higher.leaks.sum() > self.tolerance:
                break
            lower = higher
        return higher

    def _adapt(self) -> np.ndarray | None:
        """Refine within the box. Returns the leak through each side if that is what keeps the error up."""
        curves, tolerance, strikes = Curves(self.problem, self.box), self.tolerance, 0
        mesh, self.wells = curves.background(self.first.counts), self.first.wells
        while 2 * len((region := Region(mesh, curves)).parents) <= self.left:
            lower = self._solve(region, DEGREE)
            doubts = lower.doubts + lower.leak_doubts * (lower.leaks.sum() > tolerance / 10)
            mesh = mesh.refined(_most_doubted(np.bincount(region.parents, doubts, len(mesh.cells)), tolerance))
            last = len(region.parents) + 2 * len(mesh.cells) > self.left
            if not lower.doubts.sum() < (3 if last else 50 * tolerance):
                continue
            leaks = self._check(region, lower).leaks
            if self.error <= tolerance:
                break
            if leaks[:4] @ (np.abs(leaks - lower.leaks) < 0.3 * leaks)[:4] > tolerance / 3:
                return leaks[:4]
            strikes += leaks[UNDEFINED] > tolerance / 2
            if strikes == 5:
                raise NoAnswer(
                    "paths reach states where the drift or the noise is undefined; put reflecting `bounds` before "
                    "them, or add them to `to` with `or`"
                )
        return None


def solve_plane(
    system: System, target: Target, eps: float, options: PdeOptions, guide: xr.Dataset | None
) -> xr.Dataset:
    """The exit time, the `cells` of the last mesh, and its `leak`. The cost grows about as (barrier / eps)^2."""
    others = "use weighted_ensemble, or the refined formula, which is accurate at small eps"
    if guide is not None and (depth := float(guide["barrier"]) / eps) > DEEPEST:
        return exit_time(eps, status="skipped", note=f"barrier/eps is {depth:.0f}, too deep for a mesh; {others}")
    problem = Problem(system, target, eps)
    search = Search(
        problem, survey(problem, *(points @ problem.frame.T for points in _landmarks(target, guide))), options
    )
    try:
        search.run()
    except (ZeroDivisionError, np.linalg.LinAlgError):
        note = f"the discrete equation is singular, as when paths can come to rest where the noise vanishes; {others}"
        return exit_time(eps, status="unconverged", note=note)
    note = (
        f"tau had not settled after {options.budget} triangles: the problem is too sharp, or the noise vanishes on the "
        f"way and tau is infinite; raise pde.budget, {others}"
    )
    if search.best is None or search.error > 1:
        return exit_time(eps, status="unconverged", note=note)
    value = eps, np.log(search.best.tau), search.error
    result = exit_time(*value) if search.error <= options.rel_error else exit_time(*value, "unconverged", note)
    return result.assign(
        cells=((), search.cells, {"long_name": "triangles in the last mesh"}),
        leak=((), search.best.leaks.sum(), {"long_name": "part of rel_error due to the outer edge", "units": "1"}),
    )


def _landmarks(target: Target, guide: xr.Dataset | None) -> tuple[np.ndarray, np.ndarray]:
    """Points known to lie on the way to the target, and fixed points known anywhere."""
    way = [np.empty((0, 2)) if target.centre is None else target.centre[None]]
    if guide is None:
        return way[0], np.empty((0, 2))
    points = np.vstack(way + [guide[name].to_numpy().reshape(-1, 2) for name in ("path", "descent")])
    return points[np.isfinite(points).all(axis=1)], guide["fixed_points"].to_numpy().reshape(-1, 2)
