"""Causes and remedies that both samplers give."""

import numpy as np

from ldp.model.fixed_points import point_text
from ldp.model.system import System

NO_WALLS = (
    "a sampler needs a set to test at each step, and the basin's edge is not known as one; give `to` as a condition, "
    "or as {attractor: ...} for the switch to another stable state"
)


def lost_note(system: System, point: np.ndarray) -> str:
    """For walkers whose drift or noise was not finite at `point`, even with a smaller time step."""
    place = f"({', '.join(system.variables[:8])}{', ...' * (system.dim > 8)}) = {point_text(point)}"
    if (np.abs(point - system.attractor) > 1e6 * system.scales).any():
        return f"paths run off to infinity without entering the target, as at {place}; add that way out to `to`"
    return (
        f"paths reach {place}, where the drift or the noise is undefined; reflect them at the edge of the model's "
        "domain with `bounds`, or add that edge to `to`"
    )
