"""An orbit and its prefactor, computed on ever finer meshes with ever longer tails until they stop changing."""

import math
from dataclasses import dataclass

from ldp.asymptotics.boundary_value import AtPoint, Ending, OnWall
from ldp.asymptotics.fluctuations import Fluctuations, fluctuations
from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.asymptotics.minimum_action import Polygon, descend, doubled, sharpen
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.orbit import Orbit, from_polygon, onto_cycle, refined, slower
from ldp.asymptotics.prefactor import Regime, prefactor

_MESH_TOLERANCES = (1e-3, 3e-5, 1e-6, 3e-8, 1e-8)
_DENSITIES = (1, 3, 9)
_FLAT = 1e-5


@dataclass(frozen=True)
class Solution:
    """An orbit, with the relative changes that its last refinement made."""

    orbit: Orbit
    spread: Fluctuations | None
    barrier_error: float = math.inf
    prefactor_error: float = math.inf

    @property
    def flat(self) -> bool:
        """Whether the action has no curvature in some direction across the path."""
        return self.spread is not None and self.spread.softest < _FLAT

    def prefactor(self, regime: Regime) -> float:
        if not (self.spread and self.spread.rate > 0 and abs(self.spread.log_ratio) < 1000):
            return math.nan
        return prefactor(regime, self.spread.log_ratio, self.spread.rate)


def converge(ham: Hamiltonian, first: Orbit, regime: Regime, options: RefinedOptions) -> Solution:
    """The last of the refinements of an orbit: the first that meets the tolerances, if any does."""
    solution = Solution(first, fluctuations(ham, first, _MESH_TOLERANCES[0]))
    for tolerance in _MESH_TOLERANCES[1:]:
        if not (orbit := refined(ham, solution.orbit, tolerance)):
            break
        spread = fluctuations(ham, orbit, tolerance)
        change = abs(Solution(orbit, spread).prefactor(regime) / solution.prefactor(regime) - 1)
        change = max(change, spread.defect) if spread else change
        solution = Solution(orbit, spread, abs(orbit.action / solution.orbit.action - 1), change)
        if solution.barrier_error < options.barrier_tolerance and (
            solution.flat or not change > options.prefactor_tolerance
        ):
            break
    return solution


def first_orbit(ham: Hamiltonian, polygon: Polygon, ending: Ending) -> Orbit | None:
    """An orbit with about the polygon's action; None if Newton's method finds none, even from a finer polygon.

    An orbit with much less action is taken last: the polygon was then no true minimum.
    """
    lower = None
    for density in _DENSITIES:
        polygon = polygon if density == 1 else descend(ham, polygon, density, 1e-8)
        orbit = from_polygon(ham, polygon, ending, _MESH_TOLERANCES[0])
        if orbit and orbit.action < 1.1 * polygon.action and (not isinstance(ending, OnWall) or orbit.spare > 0):
            if orbit.action > 0.9 * polygon.action:
                return orbit
            lower = orbit
    return lower


def action_alone(ham: Hamiltonian, polygon: Polygon, tolerance: float, cause: str) -> tuple[Polygon, float, float]:
    """For a polygon with no orbit of the usual kind: it or a finer one, its action, and the relative error."""
    if cause in ("degenerate", "kinked point") and (creeping := _creeping(ham, polygon, tolerance)):
        return polygon, *creeping
    exact = polygon.slack.noise < 1e-4  # with degenerate noise a polygon can keep a cusp, however fine it is made
    polygon, action, error = sharpen(ham, polygon, max(tolerance, 1e-4) if cause == "cycle" else tolerance)
    if cause == "cycle" and error < 1e-2:
        # Polygons approach a cycle in too few turns. A smooth path with many is off by the square of their error.
        finer = descend(ham, doubled(ham, polygon), None, 1e-8)
        first, second = (onto_cycle(ham, each, _MESH_TOLERANCES[1]) for each in (polygon, finer))
        if first and second and abs(second.action / action - 1) < 2e-2:
            return finer, second.action, max(abs(first.action / second.action - 1), abs(second.spare) / ham.slowest)
    floor = {"cycle": 1e-4, "jump": 2 / len(polygon.costs)}.get(
        cause, 0.0
    )  # at a jump the midpoint rule is first order
    return polygon, action, max(error, floor if exact else 1e-2)


def _creeping(ham: Hamiltonian, polygon: Polygon, tolerance: float) -> tuple[float, float] | None:
    """The action to a fixed point with no linear tail, as the limit of ever slower arrivals; and its relative error."""
    orbit, error = first_orbit(ham, polygon, AtPoint(polygon.nodes[-1])), math.inf
    for _ in range(10):
        if not orbit or error < tolerance / 3 or not (later := slower(ham, orbit, _MESH_TOLERANCES[1])):
            break
        orbit, error = later, abs(later.action / orbit.action - 1)
    return (orbit.action, error) if orbit and error < 1e-3 else None
