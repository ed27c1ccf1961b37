"""One dimension: the mean exit time and the recycled density, by quadrature of the Green's function."""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from ldp.model.findings import UNDEFINED, Finding, Refusal
from ldp.model.motion import Motion
from ldp.model.results import exit_time, with_finding
from ldp.model.scanning import Phase, Scan, phases
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.causes import SLOW_TAIL
from ldp.pde.green import End, Generator, Green
from ldp.pde.interval import Interval, Occupation
from ldp.pde.limits import first_zero, limit, ray
from ldp.pde.line_sensitivity import line_derivatives
from ldp.pde.results import accounted_for, clause_at, shares_of_clauses
from ldp.pde.sensitivity import judged
from ldp.pde.thresholds import LEAST_ERROR, LINE_MARGIN


def _first_wall(system: System, target: Target, start: float, direction: int) -> float:
    """Where a ray from `start` enters the target. Interval arithmetic shows what lies between its points."""
    level = system.function(target.level)

    def clearance(x: np.ndarray) -> np.ndarray:
        return -np.nan_to_num(level(x[..., None]), nan=-1.0)

    points = ray(start, direction * system.scales[0])
    wall = first_zero(clearance, points)
    if not any(slope.has(*system.x) for slope in system.derivative(target.walls).flat):
        return wall
    before = points[direction * points < direction * wall]
    watched = [*phases(target.walls, frozenset(system.x)), *(Phase("switch", height) for height in target.walls)]
    scan = Scan(watched, system.x, system.constants, np.append([start, *before[::50]], before[-1:])[:, None])
    return first_zero(clearance, np.union1d(points, scan.points)[::direction])


def _end(system: System, target: Target, start: float, direction: int) -> End:
    wall = _first_wall(system, target, start, direction)
    position, closed = limit(system, np.array([start]), 0, direction)
    room = direction * (position - wall)
    blur = max(1e-16 * system.scales[0], 1e-13 * abs(wall))
    if np.isfinite(wall) and room >= -blur:
        return End(wall, absorbing=True, room=room if room > blur else np.inf, limit=position)
    return End(position, absorbing=False, defined=closed, limit=position)


def _occupation(generator: Generator, ends: tuple[End, End], starts: np.ndarray, tolerance: float) -> Occupation:
    """Where the equations stop at an end, the answer must not depend on what is done there."""
    found = Interval(generator, ends, starts).solve(tolerance / LINE_MARGIN)
    if all(end.defined for end in ends):
        return found
    left, right = (replace(end, absorbing=end.absorbing or not end.defined) for end in ends)
    lost = found.log_tau - Interval(generator, (left, right), starts).solve(tolerance / LINE_MARGIN).log_tau
    if lost > tolerance / 2:
        places = [end.position for end in ends if not end.defined]
        place = f"{generator.system.variables[0]} = {' or '.join(f'{position:.6g}' for position in places)}"
        evidence = f"paths reach {place}, past which the drift or the noise is undefined"
        raise Refusal(Finding(UNDEFINED, evidence, (places[0],)))
    return found._replace(rel_error=found.rel_error + abs(lost))


def _wells(green: Green) -> np.ndarray:
    """The stable zeros of the drift among the nodes."""
    drift = green.generator.system.drift(green.x[:, None])[:, 0]
    (cells,) = np.nonzero((drift[:-1] > 0) & (drift[1:] <= 0))
    return green.x[cells] + np.diff(green.x)[cells] * drift[cells] / (drift[cells] - drift[cells + 1])


def _density(pieces: list[Green], log_tau: float) -> xr.DataArray:
    """G/tau out to each wall that paths use, and on other sides until little mass is left.

    Half of the points are evenly spaced, and half follow the mass, which may lie in a narrow peak.
    """
    points = []
    for green in pieces:
        mass = np.cumsum(np.exp((green.density - green.density.max()) / 2) * np.gradient(green.x))
        bulk = np.interp(np.linspace(1e-6, 1 - 1e-6, 500), mass / mass[-1], green.x)
        used = (green.reached[[0, -1]] > np.log(1e-6)) & [end.absorbing for end in green.ends]
        low, high = np.where(used, green.x[[0, -1]], bulk[[0, -1]])
        points += [bulk[1:-1], np.linspace(low, high, 500)]
    position = np.unique(np.concatenate(points))
    density = sum(np.exp(np.interp(position, green.x, green.density, -np.inf, -np.inf) - log_tau) for green in pieces)
    return xr.DataArray(
        density,
        {"position": ("position", position, {"long_name": "state"})},
        attrs={"long_name": "steady-state density, with exits returned to the start"},
    )


def _shares(target: Target, greens: list[Green]) -> tuple[np.ndarray, np.ndarray]:
    """The chance of entering each clause first, and its relative change from every other node."""
    fine, coarse = totals = np.zeros((2, len(target.clauses)))
    for green in greens:
        clauses = clause_at(target, green.x[[0, -1], None])
        thinned = Green(green.generator, green.x[::2], green.ends, green.starts)
        for total, found in zip(totals, (green, thinned), strict=True):
            np.add.at(total, clauses, np.exp(found.exits))
    return fine, np.nan_to_num(np.abs(coarse / fine - 1)) + LEAST_ERROR


def solve_line(target: Target, eps: float, tolerance: float, motion: Motion | None, *, shares: bool) -> xr.Dataset:
    """The exit time and `density`. Second order and then extrapolated; the cost barely depends on eps."""
    system = target.system
    generator = Generator(system, eps)
    starts = np.sort(system.starts[:, 0])
    silent = system.diffusion(starts[:, None])[:, 0, 0] == 0
    starts = starts + silent * 1e-9 * (system.attractor[0] - starts)
    pieces = []
    while len(starts):
        ends = _end(system, target, starts[0], -1), _end(system, target, starts[0], 1)
        inside = max(1, np.searchsorted(starts, ends[1].position, side="right"))
        pieces.append(_occupation(generator, ends, starts[:inside], tolerance))
        starts = starts[inside:]
    log_tau = float(logsumexp([piece.log_tau for piece in pieces]))
    error = max(piece.rel_error for piece in pieces)
    greens = [piece.green for piece in pieces]
    wells = np.concatenate([_wells(green) for green in greens])
    domain = np.array([[greens[0].x[0], greens[-1].x[-1]]])
    result = exit_time(eps, log_tau, error).assign(accounted_for(wells[:, None], domain))
    if not error <= tolerance:
        evidence = "the quadrature did not settle, as a slowly decaying tail or a singular end can cause"
        return with_finding(result, Finding(SLOW_TAIL, evidence))
    if shares:
        result = result.assign(shares_of_clauses(*_shares(target, greens)))
    if motion is not None:
        result = result.assign(judged(line_derivatives(pieces, log_tau, motion, tolerance), motion, tolerance))
    return result.assign(density=_density(greens, log_tau))
