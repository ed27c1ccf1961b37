"""Why a sampler's value is not `ok`, where both samplers can meet the cause."""

import numpy as np

from ldp.model.display import point_text
from ldp.model.findings import NO_WALLS, RUNAWAY, UNDEFINED, Cause, Finding, Refusal
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.thresholds import FAR

STIFF = Cause(
    "stiff", "unconverged", "allow a smaller step by `budget` or `dt`, or keep paths from there with `bounds` or `to`"
)
STEP_BIAS = Cause("step_bias", "unconverged", "raise `budget`, so that a smaller step can be taken")
IMPRECISE = Cause("imprecise", "unconverged", "raise `budget` or `rel_error`")
GIVEN_STEP_REMEDY = "lower `dt`, or leave it out"


def require_walls(target: Target) -> None:
    if target.kind == "basin":
        evidence = "a sampler needs a set to test at each step, and the basin's edge is not known as one"
        raise Refusal(Finding(NO_WALLS, evidence))


def place_text(system: System, point: np.ndarray) -> str:
    return f"{', '.join(system.variables[:8])}{', ...' * (system.dim > 8)} = {point_text(point)}"


def lost_at(system: System, point: np.ndarray) -> Finding:
    """Why a walker was lost at `point`. Only STIFF is the fault of the time step, the model being sound there."""
    place = place_text(system, point)
    where = tuple(point.tolist())
    if (np.abs(point - system.attractor) > FAR * system.scales).any():
        return Finding(RUNAWAY, f"paths run off to infinity, as at {place}", where)
    if np.isfinite(system.drift(point)).all() and np.isfinite(system.noise(point)).all():
        return Finding(STIFF, f"on the way to {place} the drift is too stiff for the time step", where)
    return Finding(UNDEFINED, f"paths reach {place}, where the drift or the noise is undefined", where)
