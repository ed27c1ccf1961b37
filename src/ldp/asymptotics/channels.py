"""The channels found so far. Each polygon offered is refined, judged, and kept unless it is known or no minimum."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ldp.asymptotics import applicability
from ldp.asymptotics.boundary_value import AtSaddle, OnWall
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, norm
from ldp.asymptotics.landscape import Saddle
from ldp.asymptotics.minimum_action import Polygon, signature
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.paths import SampledPath
from ldp.asymptotics.prefactor import Regime
from ldp.asymptotics.refinement import Solution, action_alone, converge, first_orbit
from ldp.asymptotics.result import Channel
from ldp.asymptotics.search import ROUGH

_KNOWN = 1e-3
"""An action with a larger relative error than this is not given as the barrier."""
_BLUR = 1e-3
_SOFT = 0.05
"""Below this curvature, the action may have another minimum so near that polygons cannot tell the two apart."""


@dataclass(frozen=True)
class Crossing:
    """What lies past the end of a path: the regime, the flow onwards, and why that is no exit, if it is none."""

    regime: Regime
    descent: np.ndarray
    cause: str = ""
    doubt: str = ""
    """The cause to blame if no orbit converges."""


@dataclass(frozen=True)
class _Entry:
    channel: Channel
    cause: str
    marks: np.ndarray
    blur: float
    """How far the marks of the same path may differ."""
    settled: bool = True


class Channels:
    """`at_saddle` and `on_wall` return whether the matter is settled, or the near twins should be tried too."""

    def __init__(self, ham: Hamiltonian, target: ScaledTarget, options: RefinedOptions) -> None:
        self.ham, self.target, self.options = ham, target, options
        self._entries: list[_Entry] = []
        self.unstable = math.inf
        """The least action of a stationary path that is no minimum. Some channel must lie below it."""

    @property
    def found(self) -> list[Channel]:
        return [entry.channel for entry in self._entries]

    @property
    def least(self) -> float:
        return min((channel.action for channel in self.found), default=math.inf)

    def is_crowded(self, action: float) -> bool:
        """Whether several paths already lack a prefactor, so that one more with this action would tell nothing new."""
        lacking = [entry.channel.action for entry in self._entries if entry.cause]
        return len(lacking) >= 4 and (min(lacking) == self.least or action > self.least * (1 + ROUGH))

    def at_saddle(self, polygon: Polygon, saddle: Saddle, crossing: Crossing) -> bool:
        ham, w = self.ham, saddle.left
        if self.target.depth(polygon.nodes).max() > 0.1 * norm(saddle.z):
            return True
        if cause := applicability.of_saddle(ham, saddle):
            return self.rough(polygon, replace(crossing, cause=crossing.cause or cause))
        ending = AtSaddle(saddle.z, -2 * saddle.rate * np.outer(w, w) / (w @ ham.diffusion(saddle.z) @ w))
        if not (orbit := first_orbit(ham, polygon, ending)):
            return self.rough(polygon, crossing)
        on_wall = crossing.regime == "separatrix" and self.target.clauses
        if on_wall and applicability.cuts_separatrix(ham, self.target, saddle, orbit):
            crossing = replace(crossing, cause="cut")
        return self._judge(polygon, orbit, saddle.z, crossing)

    def on_wall(self, polygon: Polygon, doubt: str) -> bool:
        assert polygon.end is not None
        ham, walls, z, end = self.ham, self.target.walls, polygon.nodes[-1], polygon.end
        if self.target.depth(polygon.nodes).max() > 0.1 * norm(z):
            return True
        orbit = first_orbit(ham, polygon, OnWall(walls, end.active))
        z = orbit.polynomial.nodes[-1, : ham.dim] if orbit else z
        margins = walls.distances(z)[end.clause] / norm(z)
        if (
            margins.min() < -10 * applicability.NEAR
        ):  # the orbit ends past a corner that the polygon stopped just short of
            corner = replace(end, active=[*end.active, end.clause[np.argmin(margins)]])
            orbit = first_orbit(ham, replace(polygon, end=corner), OnWall(walls, corner.active))
            z = orbit.polynomial.nodes[-1, : ham.dim] if orbit else polygon.nodes[-1]
        cause = "quiet wall" if applicability.is_quiet(ham, z, walls.slopes(z)[end.active[0]]) else ""
        crossing = Crossing(
            "boundary", z[None], "corner" if np.sum(margins < 10 * applicability.NEAR) > 1 else cause, doubt
        )
        return self._judge(polygon, orbit, z, crossing) if orbit else self.rough(polygon, crossing)

    def rough(self, polygon: Polygon, crossing: Crossing, below: float = math.inf) -> bool:
        """Keep a channel with no orbit, and so no prefactor, if the minimum-action method puts it `below` this."""
        ham, tolerance = self.ham, self.options.barrier_tolerance
        if crossing.doubt and polygon.action > self.least * (1 + ROUGH):
            return True
        cause = crossing.cause or crossing.doubt
        cause = cause if cause in applicability.DELAYS else applicability.of_polygon(ham, polygon, cause)
        polygon, action, error = action_alone(
            ham, polygon, _KNOWN if cause in applicability.DELAYS else tolerance, cause
        )
        action, end = action if error < _KNOWN else polygon.action, polygon.nodes[-1]
        failure = f"the boundary-value problem for the path to {ham.text(end)} did not converge; {applicability.OTHERS}"
        note = applicability.note(cause, ham, end) if cause else failure
        known = cause not in applicability.DELAYS and error < _KNOWN
        note += f". The barrier is good to about {error:.0e}" if known and error > tolerance else ""
        channel = Channel(action, ham.unscaled(end), "", math.nan, "not_applicable" if cause else "unconverged", note)
        entry = _Entry(replace(channel, is_barrier=known), cause, signature(polygon.middles, polygon.costs), 2 * ROUGH)
        if action < (below if cause or polygon.converged else self.least) and not self._twin(entry, polygon):
            self._keep(entry, SampledPath.of_polygon(polygon), crossing, None)
        return bool(cause)

    def _judge(self, polygon: Polygon, orbit: Orbit, end: np.ndarray, crossing: Crossing) -> bool:
        ham = self.ham
        entry = _Entry(Channel(orbit.action, end), "", orbit.signature(ham), _BLUR)
        if (twin := self._twin(entry, polygon)) and twin.channel.status != "unconverged":
            return twin.settled
        solution = converge(ham, orbit, crossing.regime, self.options)
        if crossing.doubt and not solution.prefactor_error < self.options.prefactor_tolerance:
            return self.rough(polygon, crossing)
        orbit, spread = solution.orbit, solution.spread
        end = orbit.polynomial.nodes[-1, : ham.dim] if crossing.regime == "boundary" else end
        path = SampledPath.of_solution(ham, solution, end)
        beyond = applicability.overstep(ham, path.z)
        if beyond > applicability.NEAR or (
            applicability.overstep(ham, polygon.middles) > 0 and polygon.action < 0.99 * orbit.action
        ):
            return self.rough(polygon, replace(crossing, cause=crossing.cause or "bound"))
        if self.target.depth(path.z).max() > 1e-4 * norm(end):
            return True
        if spread and spread.descents and not solution.flat:
            self.unstable = min(self.unstable, orbit.action)
            return False
        cause = crossing.cause or ("bound" if beyond > -applicability.NEAR else applicability.of_kinks(ham, orbit))
        if solution.flat and not cause:
            cause = "continuum" if crossing.regime == "boundary" else "focus"
        channel = self._channel(solution, end, crossing.regime, cause)
        settled = bool(cause) or (channel.status == "ok" and spread is not None and spread.softest > _SOFT)
        blur = _BLUR if channel.status == "ok" else ROUGH
        entry = _Entry(channel, cause, orbit.signature(ham), blur, settled)
        if (twin := self._twin(entry, polygon)) and twin.channel.status != "unconverged":
            return twin.settled
        self._entries = [other for other in self._entries if other is not twin]
        self._keep(entry, path, crossing, solution)
        return settled

    def _channel(self, solution: Solution, end: np.ndarray, regime: Regime, cause: str) -> Channel:
        ham, options = self.ham, self.options
        channel = Channel(solution.orbit.action, ham.unscaled(end), is_barrier=solution.barrier_error < _KNOWN)
        if cause:
            known = channel.is_barrier and cause not in applicability.DELAYS
            note = applicability.note(cause, ham, ham.origin if cause == "kinked point" else end)
            return replace(channel, status="not_applicable", note=note, is_barrier=known)
        channel = replace(channel, regime=regime, prefactor=solution.prefactor(regime))
        if isinstance(ending := solution.orbit.ending, OnWall):
            z, p = solution.orbit.polynomial.nodes[-1].reshape(2, -1)
            channel = replace(channel, largest_eps=applicability.largest_eps(ham, self.target, ending.active[0], z, p))
        if (
            solution.barrier_error < options.barrier_tolerance
            and solution.prefactor_error < options.prefactor_tolerance
        ):
            return channel
        note = (
            f"the last refinement of the path to {ham.text(end)} changed the barrier by {solution.barrier_error:.0e} "
            f"and the prefactor by {solution.prefactor_error:.0e}; the system may be very stiff or near a bifurcation, "
            f"so {applicability.OTHERS}"
        )
        return replace(channel, status="unconverged", note=note)

    def _twin(self, entry: _Entry, polygon: Polygon) -> _Entry | None:
        """The channel that already has this path, if any."""
        for other in self._entries:
            gaps = (
                entry.channel.action / other.channel.action - 1,
                *((entry.marks - other.marks) / polygon.extents).flat,
            )
            if np.abs(gaps).max() < max(entry.blur, other.blur):
                return other
        return None

    def _keep(self, entry: _Entry, path: SampledPath, crossing: Crossing, solution: Solution | None) -> None:
        self._entries.append(replace(entry, channel=path.onto(entry.channel, self.ham, crossing.descent, solution)))
