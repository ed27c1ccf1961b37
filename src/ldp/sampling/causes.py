"""Why a sampler's value is not `ok`, where both samplers can meet the cause."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ldp.landscape.fields import Scaled
from ldp.landscape.flow import follow
from ldp.model.display import point_text
from ldp.model.findings import ABSORBED, NARROW_FEATURE, NO_WALLS, RUNAWAY, UNDEFINED, Cause, Finding, Refusal
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.obstacles import obstacles
from ldp.sampling.thresholds import FAR, FINEST, WALL_SPREAD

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


def finding_at(cause: Cause, evidence: str, system: System, point: np.ndarray) -> Finding:
    """A finding whose evidence has `{}` for the place."""
    return Finding(cause, evidence.format(place_text(system, point)), tuple(point.tolist()))


def runaway_from(system: System, point: np.ndarray) -> Finding | None:
    field = Scaled(system)
    z = field.scaled(point)
    if (np.abs(z) > FAR).any() or follow(field, z).fate == "runaway":
        return finding_at(RUNAWAY, "paths run off to infinity, as from {}", system, point)
    return None


def absorbed_among(system: System, points: np.ndarray) -> Finding | None:
    """Where neither the drift nor the noise moves a path, if one of the points is such a place."""
    if system.additive:
        return None
    for point in points[~system.drift(points).any(axis=1)][:1]:
        if not system.noise(point).any() and not system.function(system.b1)(point).any():
            return finding_at(ABSORBED, "paths come to rest for ever at {}, where the noise vanishes", system, point)
    return None


class Loss(NamedTuple):
    """Why a time step will not do, and the next one to try."""

    finding: Finding
    step: float

    @property
    def is_of_step(self) -> bool:
        """Whether the step alone is at fault. If not, it still may be."""
        return self.finding.cause not in (RUNAWAY, UNDEFINED)

    @property
    def is_of_width(self) -> bool:
        """Whether something narrow asks for the step, and is the cause to report if that cannot be paid for."""
        return self.is_of_step and self.finding.cause is not STIFF


def unresolved_feature(system: System, eps: float, dt: float, point: np.ndarray) -> Loss | None:
    """The narrow feature that a step of `dt` from `point` could pass over."""
    for obstacle in obstacles(system, eps):
        if obstacle.longest_step < dt and obstacle.is_within_step(system, eps, dt, point):
            evidence = (
                f"at {{}} paths meet a feature of width {obstacle.width:.2g}, "
                f"which needs time steps below {obstacle.longest_step:.2g}"
            )
            on_it = obstacle.project(point)
            finding = finding_at(NARROW_FEATURE, evidence, system, on_it if np.isfinite(on_it).all() else point)
            return Loss(finding, 0.99 * obstacle.longest_step)
    return None


def lost_at(system: System, eps: float, dt: float, point: np.ndarray) -> Loss:
    """Why a walker that took steps of `dt` was lost at `point`."""
    is_far = (np.abs(point - system.attractor) > FAR * system.scales).any()
    if not is_far:
        if not (np.isfinite(system.drift(point)).all() and np.isfinite(system.noise(point)).all()):
            evidence = "paths reach {}, where the drift or the noise is undefined"
            return Loss(finding_at(UNDEFINED, evidence, system, point), dt / 2)
        if narrow := unresolved_feature(system, eps, dt, point):
            return narrow
    stiff = finding_at(STIFF, "on the way to {} the drift is too stiff for the time step", system, point)
    return Loss(runaway_from(system, point) or stiff, dt / 2)


def unresolved_wall(system: System, target: Target, eps: float, dt: float) -> Loss | None:
    """The part of the target that steps of `dt` could miss. The test of a crossing takes walls to be smooth."""
    losses = []
    for irregularity in target.irregularities:
        variance = eps * np.linalg.eigvalsh(np.nan_to_num(system.diffusion(irregularity.point))).max()
        if variance * dt > (WALL_SPREAD * irregularity.width) ** 2:
            losses.append(Loss(irregularity.finding, float((WALL_SPREAD * irregularity.width) ** 2 / variance)))
    loss = min(losses, key=lambda loss: loss.step, default=None)
    if loss and loss.step < FINEST * dt:
        raise Refusal(loss.finding)
    return loss


def beyond_budget(finding: Finding) -> Finding:
    """The finding of a narrow feature or wall, once it is clear that the step it needs cannot be paid for."""
    return replace(finding, remedy=f"raise `budget` to resolve it, or {finding.cause.remedy}")
