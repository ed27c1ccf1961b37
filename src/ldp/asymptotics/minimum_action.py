"""Local minima of the geometric action over polygons: rough paths, from which the boundary-value problem starts."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import LinAlgError, solveh_banded

from ldp.asymptotics.flow import settled
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget, apply, norm

_ADDED_NOISE = (1e-1, 1e-2, 1e-3)
"""The steps by which degenerate noise is approached."""


@dataclass(frozen=True)
class End:
    """A path may end anywhere on the boundary of one clause of the target; it now lies on the `active` walls."""

    target: ScaledTarget
    clause: list[int]
    active: list[int]


class Slack(NamedTuple):
    """How far the problem is softened. The action is off in proportion to each."""

    noise: float
    """Noise added to every variable, in units of the slowest rate."""
    give: float = 0.1
    """Reflecting bounds act as springs that are 1 / give times as stiff as the drift."""


@dataclass(frozen=True)
class Polygon:
    """A polygon, with the time, momentum and action of each side by the midpoint rule."""

    nodes: np.ndarray
    times: np.ndarray
    momenta: np.ndarray
    costs: np.ndarray
    metric: np.ndarray
    slack: Slack
    end: End | None
    converged: bool = False

    @property
    def action(self) -> float:
        total = float(self.costs.sum())
        return total if total >= 0 else np.inf

    @property
    def middles(self) -> np.ndarray:
        return (self.nodes[1:] + self.nodes[:-1]) / 2

    @property
    def extents(self) -> np.ndarray:
        return extents(self.nodes, self.action)

    def distances(self, z: np.ndarray) -> np.ndarray:
        """From each node to `z`, on a scale where a side is about 0.04 long in any dimension."""
        return norm((self.nodes - z) / self.extents) / np.sqrt(max(len(z) / 2, 1))


def extents(z: np.ndarray, action: float) -> np.ndarray:
    """The range of each variable along a path; at least a part of what it could reach with this action."""
    ranges = np.ptp(z, axis=0)
    return np.maximum(ranges, 0.3 * min(ranges.max(), np.sqrt(2 * action) or np.inf))


def signature(z: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Three moments of a path, weighted by the action spent at each of the points `z`. They tell paths apart."""
    share = costs / costs.sum()
    return np.polynomial.legendre.legvander(2 * np.cumsum(share) - share - 1, 2).T @ (share[:, None] * z)


def arclength(z: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(norm(np.diff(z, axis=0)))])


def resampled(values: np.ndarray, along: np.ndarray, count: int) -> np.ndarray:
    """Rows of `values` at `count` even steps of the rising coordinate `along`, joined by straight lines."""
    place = np.interp(np.linspace(along[0], along[-1], count), along, np.arange(len(along)))
    below = np.clip(place.astype(int), 0, max(len(along) - 2, 0))
    part = (place - below).reshape(-1, *[1] * (values.ndim - 1))
    return values[below] * (1 - part) + values[np.minimum(below + 1, len(along) - 1)] * part


def measure(ham: Hamiltonian, nodes: np.ndarray, slack: Slack, end: End | None = None) -> Polygon:
    """Each side takes the time that costs least, which gives the geometric action |dx| |b| - dx . b."""
    middles, sides = (nodes[1:] + nodes[:-1]) / 2, np.diff(nodes, axis=0)
    b = ham.drift(middles) - ham.excess(middles) * ham.stiffness / slack.give
    a = ham.diffusion(middles[:1] if ham.system.additive else middles)
    metric = np.linalg.inv(a * (1 + 1e-13 * np.eye(ham.dim)) + slack.noise * ham.slowest * np.eye(ham.dim))
    length, speed = (np.sqrt(np.sum(v * apply(metric, v), axis=-1)) for v in (sides, b))
    times = np.clip(length / speed, 1e-14 / ham.slowest, 1e7 / ham.slowest)
    push = sides / times[:, None] - b
    momenta = apply(metric, push)
    return Polygon(nodes, times, momenta, times * np.sum(push * momenta, axis=-1) / 2, metric, slack, end)


def relax(ham: Hamiltonian, nodes: np.ndarray, end: End | None = None) -> Polygon | None:
    """The local minimum that the polygon `nodes` leads to. None if no path near it has a finite action.

    The first node stays, and so does the last unless there is an `end`. The action is good to about 1 %. An iteration
    costs O(nodes * dim^3).
    """
    weakest = np.linalg.eigvalsh(ham.diffusion(ham.origin))[0] / ham.slowest
    levels = [level for level in _ADDED_NOISE if level > weakest] + [1e-10] * bool(weakest > _ADDED_NOISE[-1])
    for level in levels:
        polygon = measure(ham, nodes, Slack(level), end)
        if not np.isfinite(polygon.action):
            return None
        polygon = descend(ham, polygon, 1, 1e-5 if level == levels[-1] else 1e-4)
        nodes, end = polygon.nodes, polygon.end
    unreal = polygon.slack.noise * ham.slowest * polygon.times @ norm(polygon.momenta) ** 2 / 2
    return polygon if unreal < 0.3 * polygon.action else None


def sharpen(ham: Hamiltonian, polygon: Polygon, tolerance: float) -> tuple[Polygon, float, float]:
    """A finer polygon, its action extrapolated to infinitely many nodes and no slack, and the relative error."""
    polygon = descend(ham, polygon, 1, tolerance / 100)
    estimate, error = polygon.action, np.inf
    while error > tolerance / 2 and len(polygon.times) * ham.dim**2 < 1e6 and len(polygon.times) < 2500:
        coarse, last = polygon, estimate
        polygon = descend(ham, doubled(ham, coarse), None, tolerance / 100)
        if len(polygon.times) == len(coarse.times):
            break
        estimate = polygon.action + (polygon.action - coarse.action) / 3
        error = max(abs(estimate / last - 1), error / 16 if np.isfinite(error) else 0)
    return polygon, estimate, error


def doubled(ham: Hamiltonian, polygon: Polygon) -> Polygon:
    """Twice the nodes and a quarter of the slack, so that every error falls by four."""
    tighter = replace(polygon, slack=Slack(polygon.slack.noise / 4, polygon.slack.give / 4))
    return _respaced(ham, tighter, 2 * len(polygon.times))


def descend(ham: Hamiltonian, polygon: Polygon, density: int | None, tolerance: float) -> Polygon:
    """Damped Newton steps, with the nodes kept evenly spaced. A `density` lets their number follow the length.

    Steps and respacing can undo each other at the size of the discretisation error, so a stall also ends the descent.
    """
    damping, history = 1.0, []
    for iteration in range(120):
        polygon = _tidied(ham, polygon, density, iteration == 0)
        try:
            step, gain, polygon = _newton_step(ham, polygon, damping)
        except LinAlgError:
            damping *= 4
            continue
        if not np.isfinite(gain) or damping > 1e8:
            break
        history.append(polygon.action)
        stalled = len(history) > 12 and min(history[-6:]) > min(history[-12:-6]) * (1 - 10 * tolerance)
        if (gain < tolerance * polygon.action and damping < 2e-3) or (stalled and gain < 1e-2 * polygon.action):
            return replace(polygon, converged=True)
        sides, changes = (norm(np.diff(v, axis=0) / polygon.extents) for v in (polygon.nodes, step))
        part = min(1.0, 0.3 / np.abs(step / polygon.extents).max(), 1.5 * sides.mean() / changes.max())
        for attempt in range(6):  # noqa: B007
            if (trial := _moved(ham, polygon, part * step)) and trial.action < polygon.action:
                polygon = trial
                break
            part /= 3
        damping = damping * (1 + attempt) if attempt and gain > tolerance * polygon.action else max(damping / 4, 1e-5)
    return _tidied(ham, polygon, density, False)


def _moved(ham: Hamiltonian, polygon: Polygon, step: np.ndarray) -> Polygon | None:
    nodes, end = polygon.nodes + step, polygon.end
    if end:
        if not (landing := end.target.project(nodes[-1], end.clause, end.active)):
            return None
        nodes[-1], end = landing[0], replace(end, active=landing[1])
    return measure(ham, nodes, polygon.slack, end)


def _tidied(ham: Hamiltonian, polygon: Polygon, density: int | None, always: bool) -> Polygon:
    """The polygon cut where it first enters the target, and spaced anew if it has grown uneven."""
    if end := polygon.end:
        inside = (end.target.walls.values(polygon.nodes[:-2])[:, end.clause] > 0).all(axis=1)
        if inside.any() and (landing := end.target.project(polygon.nodes[np.argmax(inside)], end.clause, [])):
            nodes = np.vstack([polygon.nodes[: np.argmax(inside)], landing[0]])
            cut = measure(ham, nodes, polygon.slack, replace(end, active=landing[1]))
            if cut.action < polygon.action * (1 - 1e-4):
                polygon, always = cut, True
    lengths = norm(np.diff(polygon.nodes, axis=0) / polygon.extents)
    count = len(lengths)
    wanted = density * int(np.clip(20 * lengths.sum() / np.sqrt(max(ham.dim / 2, 1)), 32, 600)) if density else count
    if always or not 0.7 * count < wanted < 1.3 * count:
        return _respaced(ham, polygon, wanted)
    uneven = np.abs(np.log(lengths / lengths.sum() / np.diff(_grading(count)))) * np.sqrt(lengths / lengths.mean())
    return _respaced(ham, polygon, count) if uneven.max() > 0.3 else polygon


def _grading(count: int) -> np.ndarray:
    """Where the nodes lie, as parts of the length. They crowd towards the attractor, out of which paths may spiral."""
    u = np.linspace(0, 1, count + 1)
    return u - 0.8 * u * (1 - u) ** 3


def _respaced(ham: Hamiltonian, polygon: Polygon, count: int) -> Polygon:
    along = arclength(polygon.nodes / polygon.extents)
    distinct = np.diff(along, append=np.inf) > 1e-9 * along[-1]
    smooth = CubicSpline(along[distinct], polygon.nodes[distinct])(along[-1] * _grading(count))
    candidates = [smooth, settled(ham, smooth, 4)] if ham.blink else [smooth]
    for nodes in candidates:
        nodes[[0, -1]] = polygon.nodes[[0, -1]]
    best = min((measure(ham, nodes, polygon.slack, polygon.end) for nodes in candidates), key=lambda new: new.action)
    if np.isfinite(best.action):
        return best
    straight = measure(ham, resampled(polygon.nodes, along, count + 1), polygon.slack, polygon.end)
    return straight if np.isfinite(straight.action) else polygon


def _newton_step(ham: Hamiltonian, polygon: Polygon, damping: float) -> tuple[np.ndarray, float, Polygon]:
    """The step of every node, the action that it promises to save, and the polygon with idle walls released.

    Each side costs min over its time t of max over p of p . dx - t h(middle, p). Damping holds back the sides' times
    and shapes, and fades out h_xx, so that a large value gives the Gauss-Newton step, which is safe far from a minimum.
    """
    n, count, share = ham.dim, len(polygon.times), polygon.action / len(polygon.times)
    t, p, middles, sides = (
        polygon.times[:, None, None],
        polygon.momenta,
        polygon.middles,
        np.diff(polygon.nodes, axis=0),
    )
    h_x, (h_px, h_xx), trust = ham.h_x(middles, p), ham.second(middles, p), max(1 - damping, 0.0)
    springs = (ham.excess(middles) != 0) * ham.stiffness / polygon.slack.give
    h_x, h_px = h_x - springs * p, h_px - springs[:, None] * np.eye(n)
    difference = np.hstack([-np.eye(n), np.eye(n)])
    stretch = difference - t / 2 * np.tile(h_px, 2)
    pull = stretch.swapaxes(1, 2) @ polygon.metric / t
    velocity = sides / t[:, 0]
    coupling = apply(pull, velocity) + trust * np.tile(h_x, 2) / 2
    inertia = (np.sum(velocity * apply(polygon.metric, velocity), axis=1)[:, None, None] + damping * share / t) / t
    weights = polygon.extents**-2
    spacing = np.mean(sides**2 @ weights)
    blocks = pull @ stretch - coupling[:, :, None] * coupling[:, None, :] / inertia
    blocks += damping * share / spacing * (difference.T * weights) @ difference - trust * t / 4 * np.tile(h_xx, (2, 2))

    gradient, diagonal = p - t[:, 0] * h_x / 2, blocks[:, n:, n:].copy()
    gradient[:-1] -= p[1:] + t[1:, 0] * h_x[1:] / 2
    squares = sides**2 @ weights
    along = (
        (sides[1:] + sides[:-1]) * weights / (squares[1:] + squares[:-1])[:, None]
    )  # sliding changes nothing: hold it
    diagonal[:-1] += blocks[1:, :n, :n] + 3 * share * along[:, :, None] * along[:, None, :]
    if end := polygon.end:
        slopes, active = end.target.walls.slopes(polygon.nodes[-1]), end.active
        while (forces := np.linalg.lstsq(slopes[active].T, gradient[-1])[0]).min() < 0 and len(active) > 1:
            active = [k for k in active if k != active[np.argmin(forces)]]
        normals, bends = slopes[active] / norm(slopes[active])[:, None], end.target.walls.bends(polygon.nodes[-1])
        gradient[-1] -= forces @ slopes[active]
        diagonal[-1] += 1e6 * np.abs(diagonal[-1]).max() * normals.T @ normals
        diagonal[-1] -= trust * np.tensordot(forces, bends[active], 1)
        polygon = replace(polygon, end=replace(end, active=active))

    free = count - (polygon.end is None)
    columns = np.zeros((free, 3 * n, n))
    columns[:, :n], columns[:-1, n : 2 * n] = diagonal[:free], blocks[1:free, n:, :n]
    band = columns[:, np.arange(2 * n)[:, None] + np.arange(n), np.arange(n)].swapaxes(0, 1).reshape(2 * n, -1)
    step = np.zeros_like(polygon.nodes)
    step[1 : free + 1] = -solveh_banded(band, gradient[:free].ravel(), lower=True, check_finite=False).reshape(-1, n)
    return step, -float(np.sum(step[1:] * gradient)) / 2, polygon
