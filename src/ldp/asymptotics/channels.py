"""From a rough route to a channel: its orbit, refined until barrier and prefactor stop changing, and its verdict."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ldp.asymptotics import flaws
from ldp.asymptotics.boundary_value import AtSaddle, OnWall
from ldp.asymptotics.fluctuations import Fluctuations, fluctuations, hessians
from ldp.asymptotics.hamiltonian import Hamiltonian, Region, norm
from ldp.asymptotics.landscape import Gate
from ldp.asymptotics.minimum_action import Route, arclength, descend, extents, resampled, sharpen
from ldp.asymptotics.options import RefinedOptions
from ldp.asymptotics.orbit import Orbit, from_route, refined
from ldp.asymptotics.prefactor import Regime, prefactor
from ldp.asymptotics.result import Channel

POINTS, DESCENT_POINTS = 257, 129
_MESH_TOLERANCES = (1e-3, 3e-5, 1e-6, 3e-8)
_SOFT = 1e-5
"""A curvature of the action below this counts as zero."""


@dataclass(frozen=True)
class Solution:
    """An orbit, with the relative changes that its last refinement made."""

    orbit: Orbit
    spread: Fluctuations | None
    barrier_error: float
    prefactor_error: float


@dataclass(frozen=True)
class Judge:
    ham: Hamiltonian
    region: Region
    options: RefinedOptions

    def at_gate(self, route: Route, gate: Gate, regime: Regime, descent: np.ndarray, flaw: str) -> Channel | None:
        """The channel through a saddle; None if the route is no minimum, or enters the target on the way."""
        ham = self.ham
        on_wall = regime == "separatrix" and bool(self.region.clauses)
        if self.region.depth(route.nodes).max() > 0.1 * norm(gate.z):
            return None
        if own := flaws.of_gate(ham, gate):
            return self.rough(route, flaw or own, descent)
        w = gate.left
        ending = AtSaddle(gate.z, -2 * gate.rate * np.outer(w, w) / (w @ ham.diffusion(gate.z) @ w))
        if not (solution := self._solve(route, ending, regime)):
            return self.rough(route, flaw, descent)
        if on_wall and flaws.cuts_separatrix(ham, self.region, gate, solution.orbit):
            flaw = "cut"
        return self._verdict(solution, gate.z, regime, descent, flaw)

    def on_wall(self, route: Route) -> Channel | None:
        """The channel to a wall inside the basin; None if the route is no minimum, or enters the target elsewhere."""
        assert route.end is not None
        ham, walls, end = self.ham, self.region.walls, route.end
        if self.region.depth(route.nodes).max() > 0.1 * norm(route.nodes[-1]):
            return None
        if len(end.active) > 1:
            return self.rough(route, "corner")
        quiet = flaws.is_quiet(ham, route.nodes[-1], walls.slopes(route.nodes[-1])[end.active[0]])
        if not (solution := self._solve(route, OnWall(walls, end.active[0]), "boundary")):
            return self.rough(route, "quiet wall" * quiet)
        z = solution.orbit.curve.nodes[-1, : ham.dim]
        if np.sum(walls.distances(z)[end.clause] < 10 * flaws.NEAR * norm(z)) > 1:
            return self.rough(route, "corner")
        quiet = flaws.is_quiet(ham, z, walls.slopes(z)[end.active[0]])
        return self._verdict(solution, z, "boundary", z[None], "quiet wall" * quiet)

    def rough(self, route: Route, flaw: str, descent: np.ndarray | None = None) -> Channel:
        """A channel with no orbit, and so no prefactor. Its barrier comes from the minimum-action method alone."""
        ham, tolerance = self.ham, self.options.barrier_tolerance
        finer, action, error = sharpen(ham, route, tolerance)
        nodes, end = finer.nodes, finer.nodes[-1]
        flaw = flaw or "jump" * flaws.has_jump(ham, nodes) or "ridge" * flaws.on_kink(ham, nodes[len(nodes) // 2], 1)
        beyond = flaws.overstep(ham, nodes)
        flaw = "bound" if beyond > 1e-3 or (not flaw and beyond > -1e-3) else flaw
        note = f"the boundary-value problem for the path to {ham.text(end)} did not converge; {flaws.OTHERS}"
        note = flaws.note(flaw, ham, end) if flaw else note
        known = flaw not in ("well", "lost") and beyond < 1e-3 and error < 1e-3
        if known and error > tolerance:
            note += f". The barrier is good to about {error:.0e}"
        momenta = np.vstack([0 * end, (finer.momenta[1:] + finer.momenta[:-1]) / 2, finer.momenta[-1]])
        costs, times = (np.cumsum([0, *values]) for values in (finer.costs, finer.times))
        channel = Channel(
            action=action if error < 1e-3 else finer.action,
            exit_point=ham.unscaled(end),
            status="not_applicable" if flaw else "unconverged",
            note=note,
            is_barrier=known,
        )
        unknown = np.full((len(nodes), ham.dim, ham.dim), np.nan)
        return self._with_path(
            channel, times, nodes, momenta, costs, unknown, end[None] if descent is None else descent
        )

    def _solve(self, route: Route, ending: AtSaddle | OnWall, regime: Regime) -> Solution | None:
        """Refine mesh and tails until two results in a row agree. Routes with more nodes are tried if Newton fails."""
        ham, options = self.ham, self.options
        for density in (1, 3, 9):
            route = route if density == 1 else descend(ham, route, density, 1e-8)
            orbit = from_route(ham, route, ending, _MESH_TOLERANCES[0])
            if orbit and abs(orbit.action / route.action - 1) < 0.1 and (regime != "boundary" or orbit.spare > 0):
                break
        else:
            return None
        solution = Solution(orbit, fluctuations(ham, orbit, _MESH_TOLERANCES[0]), math.inf, math.inf)
        for tolerance in _MESH_TOLERANCES[1:]:
            if not (orbit := refined(ham, solution.orbit, tolerance)):
                break
            spread = fluctuations(ham, orbit, tolerance)
            change = abs(_prefactor(regime, spread) / _prefactor(regime, solution.spread) - 1)
            solution = Solution(orbit, spread, abs(orbit.action / solution.orbit.action - 1), change)
            settled = change < options.prefactor_tolerance or not spread or spread.softest < _SOFT or not spread.rate
            if settled and solution.barrier_error < options.barrier_tolerance:
                break
        return solution

    def _verdict(
        self, solution: Solution, end: np.ndarray, regime: Regime, descent: np.ndarray, flaw: str
    ) -> Channel | None:
        ham, orbit, spread, options = self.ham, solution.orbit, solution.spread, self.options
        curve, n = orbit.curve, ham.dim
        times = resampled(curve.times, np.arange(len(curve.times)), 8 * len(curve.stages) + 1)
        z, p = np.hsplit(curve(times), 2)
        z[0], z[-1] = ham.origin, end
        flat = spread is not None and spread.softest < _SOFT
        if self.region.depth(z).max() > 1e-4 * norm(end) or (spread and spread.descents and not flat):
            return None
        beyond = flaws.overstep(ham, z)
        flaw = (
            "bound" if beyond > flaws.NEAR else flaw or "bound" * (beyond > -flaws.NEAR) or flaws.of_kinks(ham, orbit)
        )
        flaw = flaw or ("continuum" if regime == "boundary" else "focus") * flat
        if not flaw and flaws.on_kink(ham, ham.origin, norm(end)):
            channel = Channel(
                orbit.action, end, status="not_applicable", note=flaws.note("kinked point", ham, ham.origin)
            )
        elif flaw:
            known = flaw not in ("well", "lost") and beyond <= flaws.NEAR and solution.barrier_error < 1e-3
            channel = Channel(
                orbit.action, end, status="not_applicable", note=flaws.note(flaw, ham, end), is_barrier=known
            )
        else:
            channel = Channel(orbit.action, end, regime, _prefactor(regime, spread))
            errors = solution.barrier_error, solution.prefactor_error
            if not (errors[0] < options.barrier_tolerance and errors[1] < options.prefactor_tolerance):
                note = (
                    f"the last refinement of the path to {ham.text(end)} changed the barrier by {errors[0]:.0e} and the "
                    f"prefactor by {errors[1]:.0e}; the system may be very stiff or near a bifurcation, so {flaws.OTHERS}"
                )
                channel = replace(channel, status="unconverged", note=note)
        power = ham.power(z, p)
        costs = np.cumsum([0, *(np.diff(times) * (power[1:] + power[:-1]))])
        hessian = hessians(ham, orbit, spread.forward) if spread else np.full((len(curve.times), n, n), np.nan)
        channel = replace(channel, exit_point=ham.unscaled(end))
        return self._with_path(channel, times, z, p, costs, hessian, descent, stride=8)

    def _with_path(
        self,
        channel: Channel,
        times: np.ndarray,
        z: np.ndarray,
        p: np.ndarray,
        costs: np.ndarray,
        hessian: np.ndarray,
        descent: np.ndarray,
        stride: int = 1,
    ) -> Channel:
        """The channel with its arrays in the user's units, at points spread mostly by length and a little by time."""
        scales, length = self.ham.scales, arclength(z / extents(z, channel.action))
        along = length / length[-1] + 0.15 * times / times[-1]
        descent = np.vstack([z[-1], descent])
        return replace(
            channel,
            path=self.ham.unscaled(resampled(z, along, POINTS)),
            momentum=resampled(p, along, POINTS) / scales,
            path_action=resampled(costs * channel.action / costs[-1], along, POINTS),
            path_time=resampled(times, along, POINTS),
            path_hessian=resampled(hessian, along[::stride], POINTS) / np.outer(scales, scales),
            descent=self.ham.unscaled(resampled(descent, arclength(descent), DESCENT_POINTS)),
        )


def _prefactor(regime: Regime, spread: Fluctuations | None) -> float:
    usable = spread is not None and spread.rate > 0 and abs(spread.log_ratio) < 1000
    return prefactor(regime, spread.log_ratio, spread.rate) if spread and usable else math.nan
