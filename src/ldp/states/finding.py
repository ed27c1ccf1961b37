"""The stable states of a system, and the target by which paths leave one for the others."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ldp.landscape.attractors import settle
from ldp.landscape.fields import Scaled
from ldp.landscape.search import Landscape
from ldp.model.dynamics import Dynamics
from ldp.model.errors import ModelError
from ldp.model.neighbourhood import neighbourhood
from ldp.model.system import System
from ldp.states.thresholds import MOST_STATES, SAME_STATE


def at_state(dynamics: Dynamics, position: np.ndarray) -> System:
    """The system about one state, without the keys that belong to the attractor."""
    spec = dynamics.spec.model_copy(update={"start": None, "box": None, "exact_quasipotential": None})
    return System.of(Dynamics(spec, dynamics.equations, dynamics.parameters), position)


def is_same_state(system: System, position: np.ndarray) -> bool:
    return bool(np.linalg.norm((position - system.attractor) / system.scales) < SAME_STATE)


def any_stable_state(dynamics: Dynamics) -> np.ndarray | None:
    """The first that the flow reaches from points of many sizes, the later ones positive, within the bounds."""
    random = np.random.default_rng(0)
    for size in (1, 10, 0.1, 100, 0.01, 1e4):
        for guess in size * np.vstack([random.normal(size=(2, dynamics.dim)), random.random((2, dynamics.dim))]):
            with suppress(ModelError):
                return at_state(dynamics, settle(dynamics, guess)).attractor
    return None


def find_states(system: System) -> list[np.ndarray]:
    """The stable fixed points that a search from each one found leads to, in the order of their coordinates."""
    found = [at_state(system, system.attractor)]
    for known in found:
        field = Scaled(known)
        with np.errstate(all="ignore"):
            landscape = Landscape(field)
            beyond = [branch.points[-1] for saddle in landscape.saddles for branch in saddle.branches]
            if beyond:
                landscape.add(np.array(beyond))
        for position in map(field.unscaled, landscape.wells()):
            if not any(is_same_state(other, position) for other in found):
                found.append(at_state(system, position))
            if len(found) > MOST_STATES:
                raise ModelError(f"the system has more than {MOST_STATES} stable states; confine it with `bounds`")
    return sorted((each.attractor for each in found), key=lambda x: np.round(x / system.scales, 6).tolist())


def condition_for(system: System, others: Sequence[np.ndarray]) -> str:
    """Being in the ellipsoid about any of the `others`."""
    return " or ".join(f"{system.scope.text(neighbourhood(system, centre))} >= 0" for centre in others)
