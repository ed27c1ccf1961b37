"""One dimension: the mean exit time and the recycled density, by quadrature of the Green's function in logarithms.

With the generator B d/dx + D d2/dx2 and phi' = -B/D, the time spent near y before the exit is
G(y) = P(a path reaches y) / (D (1/left + 1/right)), where `left` and `right` are the integrals of exp(phi - phi(y))
from y to the two exits. Then tau is the integral of G, and G/tau is the steady density when exits return to the start.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from ldp.model.results import exit_time
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde.limits import NoAnswer, first_zero, limit, ray

MAX_CELLS = 400_000
LOBATTO, WEIGHTS = 0.5 + np.array([-1 + 1e-7, -(0.2**0.5), 0.2**0.5, 1 - 1e-7]) / 2, np.array([1, 5, 5, 1]) / 12
"""The rule samples just inside a cell's ends, so that it sees a jump anywhere in the cell."""
CUBIC = np.array([-1, 5**0.5, -(5**0.5), 1])
"""These weights give 0 for a parabola, but about the samples' range for a jump or a kink."""
FINEST = 1e-10
"""A finite end is approached to this fraction of the interval; a geometric series covers the rest."""


@dataclass(frozen=True)
class End:
    """`room` is the distance from a wall on to where the equations stop, which may set the scale near the wall."""

    position: float
    absorbing: bool
    defined: bool = True
    room: float = np.inf


class Occupation(NamedTuple):
    """log G at the nodes `x`, whether paths exit at each end, and the integral of G."""

    x: np.ndarray
    walls: np.ndarray
    log_time: np.ndarray
    log_tau: float
    rel_error: float


def carry(log_gain: np.ndarray, log_source: np.ndarray) -> np.ndarray:
    """log w for w[i + 1] = gain[i] w[i] + source[i + 1], w[0] = source[0].

    The scan doubles its stride, so that no two large logarithms are subtracted.
    """
    gain, total, stride = np.append(-np.inf, log_gain), log_source.copy(), 1
    while stride < len(total):
        total[stride:] = np.logaddexp(total[stride:], gain[stride:] + total[:-stride])
        gain[stride:] = gain[stride:] + gain[:-stride]
        stride *= 2
    return total


def _log_mean_exp(rise: np.ndarray) -> np.ndarray:
    """log((exp(rise) - 1) / rise)."""
    size = np.maximum(np.abs(rise), 1e-300)
    return np.maximum(rise, 0) + np.log(-np.expm1(-size) / size)


def _near_share(rise: np.ndarray) -> np.ndarray:
    """The part of a cell's time that belongs to its first node: 1/rise - 1/(exp(rise) - 1)."""
    return np.where(np.abs(rise) < 1e-4, 0.5 - rise / 12, 1 / rise - 1 / np.expm1(rise))


class Interval:
    """The stretch between two ends, and the starts that lie in it."""

    def __init__(self, system: System, eps: float, ends: tuple[End, End], starts: np.ndarray) -> None:
        self.system, self.eps, self.ends, self.starts = system, eps, ends, starts
        self.coefficients = system.function([system.b[0], system.b1[0], system.a[0, 0]])
        self.floor = 1e-24 * system.diffusion(system.attractor)[0, 0]
        marks = [*starts, *(end.position for end in ends if np.isfinite(end.position))]
        self.length = max(np.ptp(marks), system.scales[0] * np.sqrt(eps))
        size = min(self.length, system.scales[0])
        self.gaps = [FINEST * max(min(size, 1e5 * end.room), 1e-2 * abs(end.position)) for end in ends]

    def _sample(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """phi' and D at the quadrature points of cells."""
        b, b1, a = np.moveaxis(self.coefficients((low[:, None] + np.outer(high - low, LOBATTO))[..., None]), -1, 0)
        diffusivity = self.eps * np.where(a > 0, a, self.floor) / 2
        return -(b + self.eps * b1) / diffusivity, diffusivity

    def _octaves(self, side: int, reach: int) -> np.ndarray:
        """Points from the outermost start towards an end, each twice as near a finite end, or twice as far out."""
        end, start = self.ends[side].position, self.starts[-side]
        if np.isinf(end):
            return start + np.copysign(self.length, end) * 2.0 ** np.arange(-10, reach + 1)
        gap = self.gaps[side]
        count = max(4, int(np.log2(max(abs(start - end), gap) / gap)))
        return end + (2 * side - 1) * -gap * 2.0 ** np.arange(count)[::-1]

    def _nodes(self, octaves: list[np.ndarray]) -> np.ndarray | None:
        """Cells halved until phi is nearly straight and D nearly constant in each; None if that takes too many."""
        coarse = np.unique(np.clip(np.concatenate([*octaves, self.starts]), octaves[0][-1], octaves[1][-1]))
        found = [np.unique(np.linspace(coarse[:-1], coarse[1:], 17))]
        low, high = found[0][:-1], found[0][1:]
        while len(low):
            slope, diffusivity = self._sample(low, high)
            width = high - low
            rise, bend = np.abs(slope @ WEIGHTS) * width, np.ptp(slope, axis=1) * width
            broken = np.abs(slope @ CUBIC) * width > 0.2 * bend + 1e-9 * (1 + rise)
            rough = broken | (bend > 0.02 * np.maximum(0.3, rise)) | (np.ptp(np.log(diffusivity), axis=1) > 0.03)
            rough &= width > np.maximum(1e-13 * np.abs(low), 1e-5 * min(*self.gaps, FINEST * self.length))
            found.append(middle := (low[rough] + high[rough]) / 2)
            low, high = np.append(low[rough], middle), np.append(middle, high[rough])
            if sum(map(len, found)) > MAX_CELLS:
                return None
        return np.unique(np.concatenate(found))

    def _resistance(self, side: int, gap: float, slope: float) -> float:
        """log `left` or `right` at the last node, `gap` from the end, where exp(phi) follows a power of the gap."""
        power = 1 + slope * gap
        return np.log(gap / power) if self.ends[side].absorbing and power > 1e-6 else np.inf

    def green(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log G at the nodes, and the log of its integral over each cell. Exact where phi' and D are constant."""
        slope, diffusivity = self._sample(x[:-1], x[1:])
        width = np.diff(x)
        rise = slope @ WEIGHTS * width
        ahead, behind = (np.log(width) + _log_mean_exp(sign * rise) for sign in (1, -1))
        b, b1, a = self.coefficients(x[:, None]).T
        edge_slope = -2 * (b + self.eps * b1)[[0, -1]] / (self.eps * a[[0, -1]])
        first = self._resistance(0, x[0] - self.ends[0].position, edge_slope[0])
        last = self._resistance(1, self.ends[1].position - x[-1], -edge_slope[1])
        left = carry(-rise, np.append(first, behind)) if first < np.inf else np.full(len(x), np.inf)
        right = carry(rise[::-1], np.append(last, ahead[::-1]))[::-1] if last < np.inf else np.full(len(x), np.inf)
        if first == last == np.inf:
            raise NoAnswer(
                "paths never reach the target, so the mean time is infinite: a bound, a zero of the noise or the end "
                "of the drift's domain lies before it or on its wall. Move the wall to where paths can go"
            )
        up, down = -np.logaddexp(0, ahead - left[:-1]), -np.logaddexp(0, behind - right[1:])
        at = np.minimum(np.searchsorted(x, self.starts), len(x) - 1)
        source = np.log(np.bincount(at, minlength=len(x)) / len(self.system.starts))
        from_above = np.append(carry(down[::-1], source[::-1])[::-1][1:] + down, -np.inf)
        level = np.logaddexp(carry(up, source), from_above) - np.logaddexp(-left, -right)
        cells = np.logaddexp(level[:-1] + np.log(_near_share(rise)), level[1:] + np.log(_near_share(-rise)))
        return level - np.log(self.eps * np.maximum(a, self.floor) / 2), cells + np.log(
            1 / diffusivity @ WEIGHTS * width
        )

    def _integral(self, x: np.ndarray, octaves: list[np.ndarray]) -> tuple[np.ndarray, float, list[float]]:
        """log G, log tau, and for each end the doubt about the time spent past the last node, relative to tau."""
        log_time, cells = self.green(x)
        parts, doubts = [logsumexp(cells)], []
        for points in octaves:
            cuts = np.searchsorted(x, points[-4:])
            sums = np.array([logsumexp(cells[min(i, j) : max(i, j)]) for i, j in pairwise(cuts)])
            earlier, ratio = np.exp(np.diff(sums))
            if not ratio < 1 - 1e-4:
                doubts.append(np.inf if sums[-1] > -np.inf else 0.0)
                continue
            parts.append(sums[-1] + np.log(ratio / (1 - ratio)))
            doubts.append(np.exp(parts[-1] - parts[0]) * min(1, abs(ratio - earlier) / (ratio * (1 - ratio) + 1e-300)))
        return log_time, float(logsumexp(parts)), doubts

    def solve(self, tolerance: float) -> Occupation:
        """Reach outwards until the tails are known, then halve the cells and extrapolate until `tolerance` is met."""
        doubts = None
        for reach in (5, 8, 11, 15, 20, 28, 40):
            further = [self._octaves(side, reach) for side in (0, 1)]
            if (nodes := self._nodes(further)) is None:
                break
            x, octaves = nodes, further
            log_time, log_tau, doubts = self._integral(x, octaves)
            if all(
                doubt < tolerance or np.isfinite(end.position) for doubt, end in zip(doubts, self.ends, strict=True)
            ):
                break
        if doubts is None:
            raise NoAnswer("the drift varies too fast for the distance to the target; add `bounds`, or use a sampler")
        if max(doubts) == np.inf:
            raise NoAnswer(
                f"the mean time is infinite: some paths go towards {self.system.variables[0]} = "
                f"{self.ends[int(np.argmax(doubts))].position:.6g} and never come back. Add that side to the target "
                "with `or`, or put reflecting `bounds` before it"
            )
        best = np.inf
        while True:
            finer = np.insert(x, np.arange(1, len(x)), (x[:-1] + x[1:]) / 2)
            log_time, fine_tau, _ = self._integral(finer, octaves)
            change = fine_tau - log_tau
            extrapolated = fine_tau + change / 3
            error = min(abs(change), 2 * abs(extrapolated - best))
            if error < tolerance or len(finer) > 2 * MAX_CELLS:
                flux = log_time[[0, -1]] + np.log(self.eps * self.coefficients(x[[0, -1], None])[:, 2] / self.gaps)
                walls = (flux > np.log(1e-6)) & [end.absorbing for end in self.ends]
                return Occupation(finer, walls, log_time, extrapolated, error + sum(doubts) + FINEST)
            x, log_tau, best = finer, fine_tau, extrapolated


def _end(system: System, target: Target, start: float, direction: int) -> End:
    level = system.function(target.level)
    points = ray(start, direction * system.scales[0])
    wall = first_zero(lambda x: -np.nan_to_num(level(x[..., None]), nan=-1.0), points)
    position, closed = limit(system, np.array([start]), 0, direction)
    room, blur = direction * (position - wall), max(1e-16 * system.scales[0], 1e-13 * abs(wall))
    if np.isfinite(wall) and room >= -blur:
        return End(wall, absorbing=True, room=room if room > blur else np.inf)
    return End(position, absorbing=False, defined=closed)


def _occupation(system: System, eps: float, ends: tuple[End, End], starts: np.ndarray, tolerance: float) -> Occupation:
    """Where the equations stop at an end, the answer must not depend on what is done there."""
    found = Interval(system, eps, ends, starts).solve(tolerance / 1000)
    if all(end.defined for end in ends):
        return found
    left, right = (replace(end, absorbing=end.absorbing or not end.defined) for end in ends)
    lost = found.log_tau - Interval(system, eps, (left, right), starts).solve(tolerance / 1000).log_tau
    if lost > tolerance / 2:
        place = " or ".join(f"{end.position:.6g}" for end in ends if not end.defined)
        raise NoAnswer(
            f"paths reach {system.variables[0]} = {place}, past which the drift or the noise is undefined; "
            "put reflecting `bounds` there, or add that side to the target with `or`"
        )
    return found._replace(rel_error=found.rel_error + abs(lost))


def _density(pieces: list[Occupation], log_tau: float) -> xr.DataArray:
    """G/tau out to each wall that paths use, and on other sides until little mass is left.

    Half of the points are evenly spaced, and half follow the mass, which may lie in a narrow peak.
    """
    points = []
    for piece in pieces:
        mass = np.cumsum(np.exp((piece.log_time - piece.log_time.max()) / 2) * np.gradient(piece.x))
        bulk = np.interp(np.linspace(1e-6, 1 - 1e-6, 500), mass / mass[-1], piece.x)
        ends = np.where(piece.walls, piece.x[[0, -1]], bulk[[0, -1]])
        points += [bulk[1:-1], np.linspace(ends[0], ends[1], 500)]
    position = np.unique(np.concatenate(points))
    density = sum(np.exp(np.interp(position, p.x, p.log_time, -np.inf, -np.inf) - log_tau) for p in pieces)
    return xr.DataArray(
        density,
        {"position": ("position", position, {"long_name": "state"})},
        attrs={"long_name": "steady-state density, with exits returned to the start"},
    )


def solve_line(system: System, target: Target, eps: float, tolerance: float) -> xr.Dataset:
    """The exit time and `density`. Second order and then extrapolated; the cost barely depends on eps."""
    starts, pieces = np.sort(system.starts[:, 0]), []
    silent = system.diffusion(starts[:, None])[:, 0, 0] == 0
    starts = starts + silent * 1e-9 * (system.attractor[0] - starts)
    while len(starts):
        ends = _end(system, target, starts[0], -1), _end(system, target, starts[0], 1)
        inside = max(1, np.searchsorted(starts, ends[1].position, side="right"))
        pieces.append(_occupation(system, eps, ends, starts[:inside], tolerance))
        starts = starts[inside:]
    log_tau = float(logsumexp([piece.log_tau for piece in pieces]))
    error = max(piece.rel_error for piece in pieces)
    if error <= tolerance:
        return exit_time(eps, log_tau, error).assign(density=_density(pieces, log_tau))
    note = (
        "the quadrature did not settle, as a slowly decaying tail or a singular end can cause; add `bounds` before it"
    )
    return exit_time(eps, log_tau, error, "unconverged", note)
