"""The channels found so far. Each route offered is refined, judged, and kept unless it is known or no minimum."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ldp.asymptotics import flaws
from ldp.asymptotics.boundary_value import AtSaddle, OnWall
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Gate
from ldp.asymptotics.minimum_action import Route, signature
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.prefactor import Regime
from ldp.asymptotics.refinement import Solution, action_alone, converge, first_orbit
from ldp.asymptotics.result import Channel
from ldp.asymptotics.search import ROUGH
from ldp.asymptotics.tracks import Track

_KNOWN = 1e-3
"""An action with a larger relative error than this is not given as the barrier."""
_BLUR = 1e-3
_SOFT = 0.05
"""Below this curvature, the action may have another minimum so near that routes cannot tell the two apart."""


@dataclass(frozen=True)
class Passage:
    """What lies past the end of a path: the regime, the flow onwards, and why that is no exit, if it is none."""

    regime: Regime
    descent: np.ndarray
    flaw: str = ""
    doubt: str = ""
    """The flaw to blame if no orbit converges."""


@dataclass(frozen=True)
class _Entry:
    channel: Channel
    flaw: str
    marks: np.ndarray
    blur: float
    """How far the marks of the same path may differ."""
    settled: bool = True


class Channels:
    """`at_gate` and `on_wall` return whether the matter is settled, or the route's near twins should be tried too."""

    def __init__(self, ham: Hamiltonian, region: Region, options: RefinedOptions) -> None:
        self.ham, self.region, self.options = ham, region, options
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
        flawed = [entry.channel.action for entry in self._entries if entry.flaw]
        return len(flawed) >= 4 and (min(flawed) == self.least or action > self.least * (1 + ROUGH))

    def at_gate(self, route: Route, gate: Gate, passage: Passage) -> bool:
        ham, w = self.ham, gate.left
        if self.region.depth(route.nodes).max() > 0.1 * norm(gate.z):
            return True
        if flaw := flaws.of_gate(ham, gate):
            return self.rough(route, replace(passage, flaw=passage.flaw or flaw))
        ending = AtSaddle(gate.z, -2 * gate.rate * np.outer(w, w) / (w @ ham.diffusion(gate.z) @ w))
        if not (orbit := first_orbit(ham, route, ending)):
            return self.rough(route, passage)
        on_wall = passage.regime == "separatrix" and self.region.clauses
        if on_wall and flaws.cuts_separatrix(ham, self.region, gate, orbit):
            passage = replace(passage, flaw="cut")
        return self._judge(route, orbit, gate.z, passage)

    def on_wall(self, route: Route, doubt: str) -> bool:
        assert route.end is not None
        ham, walls, z, end = self.ham, self.region.walls, route.nodes[-1], route.end
        if self.region.depth(route.nodes).max() > 0.1 * norm(z):
            return True
        orbit = first_orbit(ham, route, OnWall(walls, end.active))
        z = orbit.curve.nodes[-1, : ham.dim] if orbit else z
        margins = walls.distances(z)[end.clause] / norm(z)
        if margins.min() < -10 * flaws.NEAR:  # the orbit ends past a corner that the route stopped just short of
            corner = replace(end, active=[*end.active, end.clause[np.argmin(margins)]])
            orbit = first_orbit(ham, replace(route, end=corner), OnWall(walls, corner.active))
            z = orbit.curve.nodes[-1, : ham.dim] if orbit else route.nodes[-1]
        flaw = "quiet wall" if flaws.is_quiet(ham, z, walls.slopes(z)[end.active[0]]) else ""
        passage = Passage("boundary", z[None], "corner" if np.sum(margins < 10 * flaws.NEAR) > 1 else flaw, doubt)
        return self._judge(route, orbit, z, passage) if orbit else self.rough(route, passage)

    def rough(self, route: Route, passage: Passage, below: float = math.inf) -> bool:
        """Keep a channel with no orbit, and so no prefactor, if the minimum-action method puts it `below` this."""
        ham, tolerance = self.ham, self.options.barrier_tolerance
        if passage.doubt and route.action > self.least * (1 + ROUGH):
            return True
        flaw = passage.flaw or passage.doubt
        flaw = flaw if flaw in flaws.DELAYS else flaws.of_route(ham, route, flaw)
        route, action, error = action_alone(ham, route, _KNOWN if flaw in flaws.DELAYS else tolerance, flaw)
        action, end = action if error < _KNOWN else route.action, route.nodes[-1]
        failure = f"the boundary-value problem for the path to {ham.text(end)} did not converge; {flaws.OTHERS}"
        note = flaws.note(flaw, ham, end) if flaw else failure
        known = flaw not in flaws.DELAYS and error < _KNOWN
        note += f". The barrier is good to about {error:.0e}" if known and error > tolerance else ""
        channel = Channel(action, ham.unscaled(end), "", math.nan, "not_applicable" if flaw else "unconverged", note)
        entry = _Entry(replace(channel, is_barrier=known), flaw, signature(route.middles, route.costs), 2 * ROUGH)
        if action < (below if flaw or route.converged else self.least) and not self._twin(entry, route):
            self._keep(entry, Track.of_route(route), passage, None)
        return bool(flaw)

    def _judge(self, route: Route, orbit: Orbit, end: np.ndarray, passage: Passage) -> bool:
        ham = self.ham
        entry = _Entry(Channel(orbit.action, end), "", orbit.signature(ham), _BLUR)
        if (twin := self._twin(entry, route)) and twin.channel.status != "unconverged":
            return twin.settled
        solution = converge(ham, orbit, passage.regime, self.options)
        if passage.doubt and not solution.prefactor_error < self.options.prefactor_tolerance:
            return self.rough(route, passage)
        orbit, spread = solution.orbit, solution.spread
        end = orbit.curve.nodes[-1, : ham.dim] if passage.regime == "boundary" else end
        track = Track.of_solution(ham, solution, end)
        beyond = flaws.overstep(ham, track.z)
        if beyond > flaws.NEAR or (flaws.overstep(ham, route.middles) > 0 and route.action < 0.99 * orbit.action):
            return self.rough(route, replace(passage, flaw=passage.flaw or "bound"))
        if self.region.depth(track.z).max() > 1e-4 * norm(end):
            return True
        if spread and spread.descents and not solution.flat:
            self.unstable = min(self.unstable, orbit.action)
            return False
        flaw = passage.flaw or ("bound" if beyond > -flaws.NEAR else flaws.of_kinks(ham, orbit))
        if solution.flat and not flaw:
            flaw = "continuum" if passage.regime == "boundary" else "focus"
        channel = self._channel(solution, end, passage.regime, flaw)
        settled = bool(flaw) or (channel.status == "ok" and spread is not None and spread.softest > _SOFT)
        blur = _BLUR if channel.status == "ok" else ROUGH
        entry = _Entry(channel, flaw, orbit.signature(ham), blur, settled)
        if (twin := self._twin(entry, route)) and twin.channel.status != "unconverged":
            return twin.settled
        self._entries = [other for other in self._entries if other is not twin]
        self._keep(entry, track, passage, solution)
        return settled

    def _channel(self, solution: Solution, end: np.ndarray, regime: Regime, flaw: str) -> Channel:
        ham, options = self.ham, self.options
        channel = Channel(solution.orbit.action, ham.unscaled(end), is_barrier=solution.barrier_error < _KNOWN)
        if flaw:
            known = channel.is_barrier and flaw not in flaws.DELAYS
            note = flaws.note(flaw, ham, ham.origin if flaw == "kinked point" else end)
            return replace(channel, status="not_applicable", note=note, is_barrier=known)
        channel = replace(channel, regime=regime, prefactor=solution.prefactor(regime))
        if isinstance(ending := solution.orbit.ending, OnWall):
            z, p = solution.orbit.curve.nodes[-1].reshape(2, -1)
            channel = replace(channel, largest_eps=flaws.largest_eps(ham, self.region, ending.active[0], z, p))
        if (
            solution.barrier_error < options.barrier_tolerance
            and solution.prefactor_error < options.prefactor_tolerance
        ):
            return channel
        note = (
            f"the last refinement of the path to {ham.text(end)} changed the barrier by {solution.barrier_error:.0e} "
            f"and the prefactor by {solution.prefactor_error:.0e}; the system may be very stiff or near a bifurcation, "
            f"so {flaws.OTHERS}"
        )
        return replace(channel, status="unconverged", note=note)

    def _twin(self, entry: _Entry, route: Route) -> _Entry | None:
        """The channel that already has this path, if any."""
        for other in self._entries:
            gaps = entry.channel.action / other.channel.action - 1, *((entry.marks - other.marks) / route.extents).flat
            if np.abs(gaps).max() < max(entry.blur, other.blur):
                return other
        return None

    def _keep(self, entry: _Entry, track: Track, passage: Passage, solution: Solution | None) -> None:
        self._entries.append(replace(entry, channel=track.onto(entry.channel, self.ham, passage.descent, solution)))
