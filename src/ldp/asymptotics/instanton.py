"""The `refined` method: every competitive way from the attractor to the target, with its barrier and prefactor."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics import flaws, scouts, search, wells
from ldp.asymptotics.channels import Channels, Passage
from ldp.asymptotics.flow import first_outside, follow
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Gate, Landscape
from ldp.asymptotics.minimum_action import Route
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.result import exit_dataset
from ldp.asymptotics.search import COMPETITIVE, ROUGH, Family
from ldp.model.findings import Status
from ldp.model.system import System
from ldp.model.targets import Target

_DEFAULT = RefinedOptions()


def find_instanton(system: System, target: Target, options: RefinedOptions = _DEFAULT) -> xr.Dataset:
    """Barrier, prefactor, regime and paths of the exit, in the limit of weak noise.

    It needs no network and no grid, and its cost grows as dim^3. Choose it in any dimension once the barrier is
    several times eps; `times.asymptotic_time` turns the result into a time.
    """
    with np.errstate(all="ignore"):  # trial points may overflow, or lie where the drift is undefined
        exits = _Exits(system, target, options)
        exits.explore()
        status, note, gap = exits.review()
    points = exits.landscape.points
    places = exits.ham.unscaled(np.array([point.z for point in points]))
    return exit_dataset(system, exits.channels.found, status, note, gap=gap).assign(
        fixed_points=(("fixed_point", "variable"), places, {"long_name": "fixed points met"}),
        unstable_directions=("fixed_point", [point.unstable for point in points], {"long_name": "unstable directions"}),
    )


class _Exits:
    def __init__(self, system: System, target: Target, options: RefinedOptions) -> None:
        self.ham, self.target = Hamiltonian(system), target
        self.region = Region(self.ham, target.walls, target.clauses)
        self.landscape = Landscape(self.ham, options.effort)
        self.channels = Channels(self.ham, self.region, options)
        self.scouts = scouts.send(self.landscape, self.region, target)
        self.direct = min((family[0].action for family in self.scouts), default=math.inf)

    def explore(self) -> None:
        """Gather routes to walls inside the basin and to saddles on its edge, and refine them from the lowest up."""
        gates = [gate for gate in self.landscape.gates if self.region.depth(gate.z) < flaws.NEAR * norm(gate.z)]
        jobs: list[tuple[Family, Gate | None]] = []
        leaving = []
        for family in self.scouts:
            if scouts.ends_on_wall(self.ham, family[0], gates):
                jobs.append((family, None))
            else:
                leaving.append(family[0])
        open_gates = [gate for gate in gates if self._passage(gate).flaw != "loop"]
        trials = [search.between(self.landscape, self.ham.origin, gate.z) for gate in open_gates]
        least = min((r.action for r in (*trials, *(family[0] for family, _ in jobs)) if r), default=math.inf)
        for gate, trial in zip(open_gates, trials, strict=True):
            approaches = ((route, *scouts.closest(route, gate)) for route in leaving)
            hints = [np.vstack([route.nodes[:k], gate.z]) for route, k, gap in approaches if gap < 0.2 and k > 2]
            if hints or not trial or trial.action < 2 * COMPETITIVE * max(least, self.direct):
                jobs += [(family, gate) for family in search.to_point(self.landscape, gate.z, hints[:4])]
        for family, end in sorted(jobs, key=lambda job: job[0][0].action):
            if family[0].action < COMPETITIVE * self.channels.least and not self.channels.is_crowded(family[0].action):
                self._offer(family, end)
        astray = [route for route in leaving if all(scouts.closest(route, gate)[1] > 0.1 for gate in open_gates)]
        for route in (astray if self.channels.found else leaving)[:2]:
            self._explain(route)

    def _passage(self, gate: Gate) -> Passage:
        first = gate.branches[0]
        if self.target.kind == "basin":
            return Passage("separatrix", first.stretch())
        if self.region.depth(gate.z) > -flaws.NEAR * norm(gate.z):
            return Passage("separatrix", gate.z[None])
        for branch in gate.branches:
            if (points := flaws.entry(self.ham, self.region, branch)) is not None:
                return Passage("transition", points)
        return Passage("transition", first.stretch(), {"home": "loop", "rest": "well"}.get(first.fate, "lost"))

    def _offer(self, family: Family, gate: Gate | None) -> None:
        """A route through another fixed point is a way out only if nothing is lower: that point has its own channel."""
        lowest = family[0]
        if self.landscape.waypoint(lowest, 0.04) and lowest.action > self.channels.least * (1 + ROUGH):
            return
        passage = self._passage(gate) if gate else Passage("boundary", lowest.nodes[-1:])
        if gate and passage.flaw == "well" and self._is_dead_end(gate, lowest):
            return
        if waypoint := self.landscape.waypoint(lowest, 0.12) or self.landscape.waypoint(lowest, 0.04):
            passage = replace(passage, doubt="waypoint" if waypoint.unstable else "climb")
        for route in family[:8]:
            if self.channels.at_gate(route, gate, passage) if gate else self.channels.on_wall(route, passage.doubt):
                return

    def _is_dead_end(self, gate: Gate, route: Route) -> bool:
        return wells.is_dead_end(self.landscape, self.region, gate, route.action, self.direct)

    def _explain(self, route: Route) -> None:
        """A scout that beats every channel ends inside the basin after all, or leaves it where there is no saddle."""
        ham, least = self.ham, self.channels.least
        if route.action > least * (1 - ROUGH) or self.channels.unstable < least:
            return
        if route.end and follow(ham, route.nodes[-1]).fate == "home":
            self._offer([route], None)
            return
        if route.end and first_outside(ham, route.nodes) == len(route.costs):
            slope = self.region.walls.slopes(route.nodes[-1])[route.end.active[0]]
            if flaws.is_quiet(ham, route.nodes[-1], slope):
                self.channels.rough(route, Passage("boundary", route.nodes[-1:], "quiet wall"))
                return
        route, beyond = scouts.to_edge(ham, self.region, route)
        descent = beyond.stretch() if self.target.kind == "basin" else flaws.entry(ham, self.region, beyond)
        flaw, descent = ("climb", beyond.stretch()) if descent is None else ("cycle", descent)
        passage = Passage("transition", descent, flaw)
        self.channels.rough(route, passage, below=least * (1 - ROUGH / 4))

    def review(self) -> tuple[Status, str, tuple[float, str]]:
        """What spoils the result as a whole, whatever the channels say; and the largest effect that they leave out."""
        ham, channels, gap = self.ham, self.channels, (math.inf, "")
        if not ham.covariance.any():
            return "not_applicable", flaws.note("no noise", ham, ham.origin), gap
        for start in ham.scaled(ham.system.starts):
            if start.any():
                flow = follow(ham, start)
                if flow.fate != "home" or self.region.depth(flow.points).max() >= 0:
                    return "not_applicable", flaws.note("start", ham, start), gap
        if channels.unstable < channels.least * (1 - 1e-9):
            note = "the path found is no minimum, and the lower ones beside it were not resolved; raise `effort`"
            return "unconverged", f"{note}, or {flaws.OTHERS}", gap
        known = [channel for channel in channels.found if channel.is_barrier]
        if not channels.found or not (self.scouts or known):
            note = "no path of finite action to the target was found; check that the noise can drive the system there"
            return "not_applicable", f"{note} and that the drift is defined on the way, or {flaws.OTHERS}", gap
        if self.target.kind != "basin" and any(channel.action == channels.least for channel in known):
            depth, well = wells.deepest(self.landscape, self.region)
            if not depth:
                return "not_applicable", flaws.note("trap", ham, well), gap
            gap = min(gap, (depth, flaws.note("trap", ham, well)))
        return "ok", "", gap
