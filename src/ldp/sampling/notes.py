"""Causes and remedies that both samplers give."""

import numpy as np

from ldp.model.fixed_points import point_text
from ldp.model.system import System

NO_WALLS = (
    "a sampler needs a set to test at each step, and the basin's edge is not known as one; give `to` as a condition, "
    "or as {attractor: ...} for the switch to another stable state"
)


def _is_far(system: System, point: np.ndarray) -> bool:
    return bool((np.abs(point - system.attractor) > 1e6 * system.scales).any())


def is_stiff_loss(system: System, point: np.ndarray) -> bool:
    """Whether the walker lost at `point` only needed a smaller step, the model being sound there."""
    defined = np.isfinite(system.drift(point)).all() and np.isfinite(system.noise(point)).all()
    return bool(defined) and not _is_far(system, point)


def lost_note(system: System, point: np.ndarray) -> str:
    """For walkers that were lost at `point`, even with a smaller time step."""
    place = f"{', '.join(system.variables[:8])}{', ...' * (system.dim > 8)} = {point_text(point)}"
    if is_stiff_loss(system, point):
        return (
            f"on the way to {place} the drift is too stiff for the time step; allow a smaller one by `budget` or `dt`, "
            "or keep paths from there with `bounds` or `to`"
        )
    if _is_far(system, point):
        return f"paths run off to infinity without entering the target, as at {place}; add that way out to `to`"
    return (
        f"paths reach {place}, where the drift or the noise is undefined; reflect them at the edge of the model's "
        "domain with `bounds`, or add that edge to `to`"
    )
