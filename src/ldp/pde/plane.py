"""Two dimensions: from a first box to the result."""

import numpy as np
import xarray as xr

from ldp.model.findings import Finding, Refusal
from ldp.model.results import exit_time, with_finding
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.adaptation import Adaptation
from ldp.pde.causes import COARSE_MESH, SINGULAR, TOO_DEEP
from ldp.pde.options import PdeOptions
from ldp.pde.problem import Problem
from ldp.pde.survey import survey
from ldp.pde.thresholds import DEEPEST


def solve_plane(
    system: System, target: Target, eps: float, options: PdeOptions, guide: xr.Dataset | None
) -> xr.Dataset:
    """The exit time, the `cells` of the last mesh, and its `leak`. The cost grows about as (barrier / eps)^2."""
    if guide is not None and (depth := float(guide["barrier"]) / eps) > DEEPEST:
        raise Refusal(Finding(TOO_DEEP, f"barrier/eps is {depth:.0f}, too deep for a mesh"))
    problem = Problem(system, target, eps)
    way, fixed = _landmarks(target, guide)
    adaptation = Adaptation(problem, survey(problem, way @ problem.frame.T, fixed @ problem.frame.T), options)
    try:
        adaptation.run()
    except (ZeroDivisionError, np.linalg.LinAlgError) as error:
        evidence = "the discrete equation is singular, as when paths can come to rest where the noise vanishes"
        raise Refusal(Finding(SINGULAR, evidence)) from error

    unsettled = Finding(
        COARSE_MESH,
        f"tau had not settled after {options.budget} triangles: the problem is too sharp, or the noise vanishes on the "
        "way and tau is infinite",
    )
    best = adaptation.best
    if best is None or adaptation.error > 1:
        raise Refusal(unsettled)
    result = exit_time(eps, np.log(best.tau), adaptation.error).assign(
        cells=((), len(best.doubts), {"long_name": "triangles in the last mesh"}),
        leak=((), best.leaks.sum(), {"long_name": "part of rel_error due to the outer edge", "units": "1"}),
    )
    return result if adaptation.error <= options.rel_error else with_finding(result, unsettled)


def _landmarks(target: Target, guide: xr.Dataset | None) -> tuple[np.ndarray, np.ndarray]:
    """Points known to lie on the way to the target, and fixed points known anywhere."""
    way = [np.empty((0, 2)) if target.centre is None else target.centre[None]]
    if guide is None:
        return way[0], np.empty((0, 2))
    points = np.vstack(way + [guide[name].to_numpy().reshape(-1, 2) for name in ("path", "descent")])
    return points[np.isfinite(points).all(axis=1)], guide["fixed_points"].to_numpy().reshape(-1, 2)
