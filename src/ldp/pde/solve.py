"""The `pde` method: the mean exit time as the solution of the backward equation, L tau = -1."""

import numpy as np
import xarray as xr

from ldp.model.results import exit_time
from ldp.model.symbolic import Step
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.limits import NoAnswer
from ldp.pde.options import PdeOptions

DEFAULT = PdeOptions()
SAMPLERS = "use monte_carlo or weighted_ensemble"


def solve_pde(
    system: System, target: Target, eps: float, options: PdeOptions = DEFAULT, guide: xr.Dataset | None = None
) -> xr.Dataset:
    """The mean exit time at any eps, with its discretisation error; in one dimension also the recycled `density`.

    The first choice in one and two dimensions: it has no sampling error and assumes nothing about the exit path. It
    takes hundredths of a second in one dimension and seconds in two. `guide`, the instanton's result, only helps to
    place the first mesh.
    """
    try:
        _check(system, target)
        with np.errstate(all="ignore"):
            if system.dim == 1:
                from ldp.pde.line import solve_line

                return solve_line(system, target, eps, options.rel_error)
            from ldp.pde.plane import solve_plane

            return solve_plane(system, target, eps, options, guide)
    except NoAnswer as cause:
        return exit_time(eps, status="not_applicable", note=str(cause))


def _check(system: System, target: Target) -> None:
    if target.kind == "basin":
        raise NoAnswer(
            "the basin's edge has no equation; give `to` as a condition such as x >= 0, or as {attractor: ...}"
        )
    if system.dim > 2:
        raise NoAnswer(f"the backward equation is solved in one or two dimensions, not {system.dim}; {SAMPLERS}")
    a = system.diffusion(system.attractor)
    if not np.linalg.det(a) > 1e-12 * np.prod(np.diag(a)):
        raise NoAnswer(f"the noise is degenerate: it does not act in every direction at the attractor; {SAMPLERS}")
    if any(entry.has(Step) for entry in system.sigma.flat) and (system.dim == 2 or system.equations.calculus != "ito"):
        raise NoAnswer("the noise jumps, so the equation holds a delta function; write the step as a steep tanh")
