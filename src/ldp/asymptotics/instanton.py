"""The `refined` method: every competitive way from the attractor to the target, with its barrier and prefactor."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from ldp.asymptotics import flaws, search
from ldp.asymptotics.channels import Judge
from ldp.asymptotics.flow import follow
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Gate, Landscape, downstream
from ldp.asymptotics.minimum_action import Route, relax, signature
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.prefactor import Regime
from ldp.asymptotics.result import Channel, exit_dataset
from ldp.model.results import Status
from ldp.model.system import System
from ldp.model.targets import Target

_ROUGH = 0.02
"""The margin allowed when actions from the minimum-action method are compared."""


def find_instanton(system: System, target: Target, options: RefinedOptions | None = None) -> xr.Dataset:
    """Barrier, prefactor, regime and paths of the exit, in the limit of weak noise.

    It needs no network and no grid, and its cost grows as dim^3. Choose it for any dimension once the barrier is
    several times eps; `times.asymptotic_time` turns the result into a time.
    """
    with np.errstate(all="ignore"):  # trial points may overflow, or lie where the drift is undefined
        exits = _Exits(system, target, options or RefinedOptions())
        channels = exits.channels()
        status, note = exits.objection(channels)
    points = exits.landscape.points
    return exit_dataset(system, channels, status, note, gap=exits.gap).assign(
        fixed_points=(
            ("fixed_point", "variable"),
            exits.ham.unscaled(np.array([point.z for point in points])),
            {"long_name": "fixed points met"},
        ),
        unstable_directions=("fixed_point", [point.unstable for point in points], {"long_name": "unstable directions"}),
    )


class _Exits:
    def __init__(self, system: System, target: Target, options: RefinedOptions) -> None:
        self.ham, self.target = Hamiltonian(system), target
        self.region = Region(self.ham, target.walls, target.clauses)
        self.landscape = Landscape(self.ham, options.effort)
        self.judge = Judge(self.ham, self.region, options)
        self.found: list[Channel] = []
        self.gap = math.inf, ""
        self.unresolved = math.inf
        """The least action of a route that turned out to be no minimum, though none lower was found."""

    @property
    def least(self) -> float:
        return min((channel.action for channel in self.found), default=math.inf)

    def channels(self) -> list[Channel]:
        scouts = self._scouts()
        for route in scouts:
            self.landscape.add(self._slow_points(route))
        gates = [gate for gate in self.landscape.gates if self.region.depth(gate.z) < flaws.NEAR * norm(gate.z)]
        inner = [route for route in scouts if self._ends_on_wall(route, gates)]
        leaving = [route for route in scouts if all(route is not other for other in inner)]
        jobs: list[tuple[Route, Gate | None]] = [(route, None) for route in inner]
        for gate in gates:
            least = min(
                (route.action for route, other in jobs if not other or self._passage(other)[2] == ""), default=math.inf
            )
            jobs += [(route, gate) for route in self._routes_to(gate, leaving, least)]
        for route, gate in sorted(jobs, key=lambda job: job[0].action):
            if route.action < search.COMPETITIVE * self.least and not self._in_continuum(route):
                self._admit(self._through(route, gate) if gate else self.judge.on_wall(route), route)
        explained = min((route.action for route, gate in jobs if gate), default=math.inf)
        for route in leaving:
            if route.action < min(explained, self.least) * (1 - _ROUGH) or not self.found:
                self._admit(self._without_saddle(route), route)
        return self.found

    def _scouts(self) -> list[Route]:
        """Least-action routes all the way to the target, which assume nothing about saddles."""
        landscape = self.landscape
        if self.target.kind == "set":
            routes = [route for c in self.region.clauses for route in search.to_walls(landscape, self.region, c)]
        elif self.target.centre is not None:
            routes = search.to_point(landscape, self.ham.scaled(self.target.centre))
        else:
            goals = sorted(landscape.outside(), key=norm)[: 4 * landscape.effort]
            routes = [self._shortened(route) for goal in goals for route in search.to_point(landscape, goal)]
        return sorted(routes, key=lambda route: route.action)

    def _shortened(self, route: Route) -> Route:
        """The route, made to end downstream of where it leaves the basin, if it had to climb after that."""
        beyond = follow(self.ham, route.nodes[min(self._first_outside(route) + 1, len(route.nodes) - 1)])
        if beyond.fate == "home" or route.costs[self._first_outside(route) :].sum() < 1e-3 * route.action:
            return route
        onward = beyond.points[: np.argmin(norm(beyond.points - downstream(beyond))) + 1]
        return relax(self.ham, np.vstack([route.nodes[: self._first_outside(route) + 1], onward])) or route

    def _first_outside(self, route: Route) -> int:
        inside, outside = 0, len(route.nodes) - 1
        while outside - inside > 1:
            middle = (inside + outside) // 2
            if follow(self.ham, route.nodes[middle]).fate == "home":
                inside = middle
            else:
                outside = middle
        return outside

    def _slow_points(self, route: Route) -> np.ndarray:
        """Where the route lingers or stops climbing, a saddle is likely near."""
        times = np.concatenate([[np.inf], route.times, [0]])
        lingering = np.flatnonzero((times[1:-1] > times[:-2]) & (times[1:-1] > times[2:]))
        climbed = np.searchsorted(np.cumsum(route.costs), np.array([0.9, 0.99]) * route.action)
        return route.middles[np.concatenate([lingering, climbed])]

    def _ends_on_wall(self, route: Route, gates: list[Gate]) -> bool:
        """Whether the route meets a wall against the flow, inside the basin and away from any saddle on that wall."""
        if route.end is None:
            return False
        z, size = route.nodes[-1], norm(route.nodes[-1])
        for gate in gates:
            on_wall = self.region.depth(gate.z) > -flaws.NEAR * size
            if on_wall and norm(z - gate.z) < 1e-2 * size:
                return False
        slope = self.region.walls.slopes(z)[route.end.active[0]]
        against = -slope @ self.ham.drift(z) > 1e-8 * self.ham.slowest * size * norm(slope)
        stuck = len(route.end.active) > 1 or flaws.is_quiet(self.ham, z, slope)
        return (against or stuck) and follow(self.ham, z).fate == "home" and not self._coasts(route, gates)

    def _coasts(self, route: Route, gates: list[Gate]) -> bool:
        """Whether the route passes a saddle and then pays next to nothing."""
        for gate in gates:
            distances = norm((route.nodes - gate.z) / route.extents)
            k = int(np.argmin(distances))
            if distances[k] < 0.1 < distances[-1] / 2 and route.costs[k:].sum() < _ROUGH * route.action:
                return True
        return False

    def _routes_to(self, gate: Gate, scouts: list[Route], least: float) -> list[Route]:
        hints = []
        for route in scouts:
            distances = norm((route.nodes - gate.z) / route.extents)
            if distances.min() < 0.2 and (nearest := np.argmin(distances)) > 2:
                hints.append(np.vstack([route.nodes[:nearest], gate.z]))
        if not hints and math.isfinite(least):
            trial = search.between(self.landscape, self.ham.origin, gate.z)
            if trial and trial.action > 2 * search.COMPETITIVE * least:
                return []
        return search.to_point(self.landscape, gate.z, hints[:4])

    def _passage(self, gate: Gate) -> tuple[Regime, np.ndarray, str]:
        """The regime of a saddle, the flow onwards from it, and what keeps that flow from the target, if anything."""
        first = gate.branches[0]
        if self.target.kind == "basin" or self.region.depth(gate.z) > -flaws.NEAR * norm(gate.z):
            return (
                "separatrix",
                first.points if self.target.kind == "basin" and first.fate == "rest" else gate.z[None],
                "",
            )
        for branch in gate.branches:
            if (points := flaws.entry(self.ham, self.region, branch)) is not None:
                return "transition", points, ""
        kept = first.points[: np.argmin(norm(first.points - downstream(first))) + 1]
        return "transition", kept, {"home": "loop", "rest": "well"}.get(first.fate, "lost")

    def _through(self, route: Route, gate: Gate) -> Channel | None:
        regime, descent, flaw = self._passage(gate)
        if flaw == "loop" or (flaw == "well" and self._is_dead_end(route, gate)):
            return None
        channel = self.judge.at_gate(route, gate, regime, descent, flaw)
        if channel is None and self.region.depth(route.nodes).max() < 0:
            self.unresolved = min(self.unresolved, route.action)
        return channel

    def _is_dead_end(self, route: Route, gate: Gate) -> bool:
        """Whether paths that fall into the well beyond this saddle soon return, and cannot go on to the target."""
        if self.target.kind != "set" and self.target.centre is None:
            return False
        well = gate.branches[0].points[-1]
        back = search.between(self.landscape, well, gate.z)
        if not back or back.action > route.action * (1 - _ROUGH):
            return False
        onward = min((r.action for r in search.from_point(self.landscape, well, self.region)), default=math.inf)
        direct = min((r.action for r in search.from_point(self.landscape, self.ham.origin, self.region)), default=0.0)
        return onward > (back.action + direct) * (1 - _ROUGH)

    def _without_saddle(self, route: Route) -> Channel | None:
        """A route cheaper than any through a saddle: it ends inside the basin after all, or crosses a cycle."""
        if route.end and follow(self.ham, route.nodes[-1]).fate == "home":
            return self.judge.on_wall(route)
        k = self._first_outside(route)
        climbs_again = route.costs[k:].sum() > _ROUGH * route.action
        quiet = route.end and flaws.is_quiet(
            self.ham, route.nodes[-1], self.region.walls.slopes(route.nodes[-1])[route.end.active[0]]
        )
        channel = self.judge.rough(route, "quiet wall" if quiet and k == len(route.costs) else "cycle")
        return replace(channel, is_barrier=channel.is_barrier and not climbs_again)

    def _in_continuum(self, route: Route) -> bool:
        """Two members of a continuum stand for all."""
        return sum("continuum" in c.note and abs(c.action / route.action - 1) < _ROUGH for c in self.found) > 1

    def _admit(self, channel: Channel | None, route: Route) -> None:
        if channel is None or channel.path is None:
            return

        def marks(c):
            return signature(self.ham.scaled(c.path[1:] + c.path[:-1]) / 2, np.diff(c.path_action))

        for other in self.found:
            close = 2e-3 if channel.status == other.status == "ok" else 0.05
            if (
                abs(other.action / channel.action - 1) < close
                and np.abs((marks(channel) - marks(other)) / route.extents).max() < close
            ):
                if channel.status == "ok" != other.status:
                    self.found[[c is other for c in self.found].index(True)] = channel
                return
        self.found.append(channel)

    def objection(self, channels: list[Channel]) -> tuple[Status, str]:
        """What spoils the result as a whole, whatever the channels say."""
        ham = self.ham
        if not channels and math.isinf(self.unresolved):
            return "not_applicable", (
                "no path of finite action to the target was found; check that the noise can reach it and that it lies "
                f"where the drift is defined, raise `effort`, or {flaws.OTHERS}"
            )
        for start in ham.scaled(ham.system.starts):
            if norm(start) > 1e-9 and (
                (path := follow(ham, start)).fate != "home" or self.region.depth(path.points).max() >= 0
            ):
                return "not_applicable", flaws.note("start", ham, start)
        if self.unresolved < self.least * (1 - _ROUGH):
            return "unconverged", f"a path of lower action was seen but not resolved; raise `effort`, or {flaws.OTHERS}"
        if self.target.kind != "basin" and any(c.is_barrier and c.action == self.least for c in channels):
            for well in [z for z in self.landscape.wells() if self.region.depth(z) < -1e-4 * norm(z)][:6]:
                there, back = (
                    search.between(self.landscape, *ends) for ends in ((ham.origin, well), (well, ham.origin))
                )
                if there and back and self.region.depth(there.nodes).max() < 0:
                    if back.action > there.action * (1 - _ROUGH / 4):
                        return "not_applicable", flaws.note("trap", ham, well)
                    self.gap = min(self.gap, (there.action - back.action, flaws.note("trap", ham, well)))
        return "ok", ""
