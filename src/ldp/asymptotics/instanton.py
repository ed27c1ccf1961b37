"""The `refined` method: every competitive way from the attractor to the target, with its barrier and prefactor."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics import applicability, search, wells, whole_paths
from ldp.asymptotics.channels import Channels, Crossing
from ldp.asymptotics.flow import first_outside, follow
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, norm
from ldp.asymptotics.landscape import Landscape, Saddle
from ldp.asymptotics.minimum_action import Polygon
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.result import exit_dataset
from ldp.asymptotics.search import COMPETITIVE, ROUGH, LocalMinimum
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
        self.ham = Hamiltonian(system)
        self.target = ScaledTarget(self.ham, target)
        self.landscape = Landscape(self.ham, options.effort)
        self.channels = Channels(self.ham, self.target, options)
        self.whole_paths = whole_paths.find(self.landscape, self.target)
        self.direct = min((minimum[0].action for minimum in self.whole_paths), default=math.inf)

    def explore(self) -> None:
        """Gather polygons to walls inside the basin and to saddles on its edge, and refine them from the lowest up."""
        saddles = [
            saddle
            for saddle in self.landscape.saddles
            if self.target.depth(saddle.z) < applicability.NEAR * norm(saddle.z)
        ]
        jobs: list[tuple[LocalMinimum, Saddle | None]] = []
        leaving = []
        for minimum in self.whole_paths:
            if whole_paths.ends_on_wall(self.ham, minimum[0], saddles):
                jobs.append((minimum, None))
            else:
                leaving.append(minimum[0])
        open_saddles = [saddle for saddle in saddles if self._crossing(saddle).cause != "loop"]
        trials = [search.between(self.landscape, self.ham.origin, saddle.z) for saddle in open_saddles]
        least = min((r.action for r in (*trials, *(minimum[0] for minimum, _ in jobs)) if r), default=math.inf)
        for saddle, trial in zip(open_saddles, trials, strict=True):
            approaches = ((polygon, *whole_paths.closest(polygon, saddle)) for polygon in leaving)
            hints = [np.vstack([polygon.nodes[:k], saddle.z]) for polygon, k, gap in approaches if gap < 0.2 and k > 2]
            if hints or not trial or trial.action < 2 * COMPETITIVE * max(least, self.direct):
                jobs += [(minimum, saddle) for minimum in search.to_point(self.landscape, saddle.z, hints[:4])]
        for minimum, end in sorted(jobs, key=lambda job: job[0][0].action):
            if minimum[0].action < COMPETITIVE * self.channels.least and not self.channels.is_crowded(
                minimum[0].action
            ):
                self._offer(minimum, end)
        astray = [
            polygon
            for polygon in leaving
            if all(whole_paths.closest(polygon, saddle)[1] > 0.1 for saddle in open_saddles)
        ]
        for polygon in (astray if self.channels.found else leaving)[:2]:
            self._explain(polygon)

    def _crossing(self, saddle: Saddle) -> Crossing:
        first = saddle.branches[0]
        if self.target.kind == "basin":
            return Crossing("separatrix", first.stretch())
        if self.target.depth(saddle.z) > -applicability.NEAR * norm(saddle.z):
            return Crossing("separatrix", saddle.z[None])
        for branch in saddle.branches:
            if (points := applicability.entry(self.ham, self.target, branch)) is not None:
                return Crossing("transition", points)
        return Crossing("transition", first.stretch(), {"home": "loop", "rest": "well"}.get(first.fate, "lost"))

    def _offer(self, minimum: LocalMinimum, saddle: Saddle | None) -> None:
        """A path through another fixed point is a way out only if nothing is lower: that point has its own channel."""
        lowest = minimum[0]
        if self.landscape.waypoint(lowest, 0.04) and lowest.action > self.channels.least * (1 + ROUGH):
            return
        crossing = self._crossing(saddle) if saddle else Crossing("boundary", lowest.nodes[-1:])
        if saddle and crossing.cause == "well" and self._is_dead_end(saddle, lowest):
            return
        if waypoint := self.landscape.waypoint(lowest, 0.12) or self.landscape.waypoint(lowest, 0.04):
            crossing = replace(crossing, doubt="waypoint" if waypoint.unstable else "climb")
        for polygon in minimum[:8]:
            if (
                self.channels.at_saddle(polygon, saddle, crossing)
                if saddle
                else self.channels.on_wall(polygon, crossing.doubt)
            ):
                return

    def _is_dead_end(self, saddle: Saddle, polygon: Polygon) -> bool:
        return wells.is_dead_end(self.landscape, self.target, saddle, polygon.action, self.direct)

    def _explain(self, polygon: Polygon) -> None:
        """A whole path that beats every channel ends inside the basin after all, or leaves it far from any saddle."""
        ham, least = self.ham, self.channels.least
        if polygon.action > least * (1 - ROUGH) or self.channels.unstable < least:
            return
        if polygon.end and follow(ham, polygon.nodes[-1]).fate == "home":
            self._offer([polygon], None)
            return
        if polygon.end and first_outside(ham, polygon.nodes) == len(polygon.costs):
            slope = self.target.walls.slopes(polygon.nodes[-1])[polygon.end.active[0]]
            if applicability.is_quiet(ham, polygon.nodes[-1], slope):
                self.channels.rough(polygon, Crossing("boundary", polygon.nodes[-1:], "quiet wall"))
                return
        polygon, beyond = whole_paths.to_edge(ham, self.target, polygon)
        descent = beyond.stretch() if self.target.kind == "basin" else applicability.entry(ham, self.target, beyond)
        cause, descent = ("climb", beyond.stretch()) if descent is None else ("cycle", descent)
        crossing = Crossing("transition", descent, cause)
        self.channels.rough(polygon, crossing, below=least * (1 - ROUGH / 4))

    def review(self) -> tuple[Status, str, tuple[float, str]]:
        """What spoils the result as a whole, whatever the channels say; and the largest effect that they leave out."""
        ham, channels, gap = self.ham, self.channels, (math.inf, "")
        if not ham.covariance.any():
            return "not_applicable", applicability.note("no noise", ham, ham.origin), gap
        for start in ham.scaled(ham.system.starts):
            if start.any():
                flow = follow(ham, start)
                if flow.fate != "home" or self.target.depth(flow.points).max() >= 0:
                    return "not_applicable", applicability.note("start", ham, start), gap
        if channels.unstable < channels.least * (1 - 1e-9):
            note = "the path found is no minimum, and the lower ones beside it were not resolved; raise `effort`"
            return "unconverged", f"{note}, or {applicability.OTHERS}", gap
        known = [channel for channel in channels.found if channel.is_barrier]
        if not channels.found or not (self.whole_paths or known):
            note = "no path of finite action to the target was found; check that the noise can drive the system there"
            return "not_applicable", f"{note} and that the drift is defined on the way, or {applicability.OTHERS}", gap
        if self.target.kind != "basin" and any(channel.action == channels.least for channel in known):
            depth, well = wells.deepest(self.landscape, self.target)
            if not depth:
                return "not_applicable", applicability.note("trap", ham, well), gap
            gap = min(gap, (depth, applicability.note("trap", ham, well)))
        return "ok", "", gap
