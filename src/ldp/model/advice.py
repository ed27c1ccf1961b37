"""Which methods can run on a system, so that no note advises one that cannot."""

from typing import TYPE_CHECKING

import numpy as np

from ldp.model.symbolic import Step

if TYPE_CHECKING:
    from ldp.model.system import System

SAMPLERS = ("monte_carlo", "weighted_ensemble")
FULL_RANK = 1e-12
"""Noise whose correlation matrix has a smaller determinant is degenerate, up to rounding error."""


def has_full_noise(system: "System") -> bool:
    """Whether the noise acts in every direction at the attractor."""
    a = system.diffusion(system.attractor)
    sizes = np.sqrt(np.diag(a))
    return bool(sizes.all() and np.linalg.det(a / np.outer(sizes, sizes)) > FULL_RANK)


def can_run(system: "System", method: str) -> bool:
    """Only `pde` is limited by the system: to one or two variables, and full noise that puts no delta in the drift."""
    if method != "pde":
        return True
    if system.dim > 2 or not has_full_noise(system):
        return False
    jumps = any(entry.has(Step) for entry in system.sigma.flat)
    return not jumps or (system.dim == 1 and system.equations.calculus == "ito")


def method_names(system: "System", *methods: str) -> str:
    """Those of `methods` that can run, for a note: "`pde` or `monte_carlo`". By default `pde` and the samplers."""
    names = [f"`{method}`" for method in methods or ("pde", *SAMPLERS) if can_run(system, method)]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} or {names[-1]}"
