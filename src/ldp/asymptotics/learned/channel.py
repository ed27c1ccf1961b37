"""One way out by the network: its exit point, the path back to the attractor, the integral I and the prefactor."""

import math
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from scipy.optimize import root

from ldp.asymptotics.learned.integrand import learned_integrand
from ldp.asymptotics.learned.options import LearnedOptions
from ldp.asymptotics.polygon import resampled
from ldp.asymptotics.prefactor import log_ratio, prefactor, wall_hessian
from ldp.asymptotics.result import Channel
from ldp.model.targets import Target
from ldp.quasipotential.thresholds import ARRIVED, ON_WALL, SAME_PLACE
from ldp.quasipotential.uphill import Uphill

POINTS = 257
_NO_MINIMUM = "its V has no minimum on the wall near the exit point"


class Lost(Exception):
    """The network has no counterpart of the instanton's channel."""


@dataclass(frozen=True)
class LearnedChannel:
    """`lost` says why the network gives no prefactor where the instanton has one."""

    channel: Channel
    integral: float = math.nan
    lost: str = ""


def learned_channel(flow: Uphill, target: Target, options: LearnedOptions, guide: xr.Dataset) -> LearnedChannel:
    """The network's counterpart of one channel of the instanton, and its I."""
    system, net = flow.system, flow.net
    end = guide["exit_point"].values
    regime = guide["channel_regime"].item()
    channel = blank(flow, guide)
    if not math.isfinite(guide["channel_prefactor"]):
        return LearnedChannel(channel)
    try:
        if regime == "boundary":
            end, curvature, rate = _on_wall(flow, target, end)
            start, limits = end, []
        else:
            rate = float(np.linalg.eigvals(system.jacobian(end)).real.max())
            end, start = _at_saddle(flow, end, guide["path"].values, options.delta1)
            curvature = net.hessian(end)
            limits = [] if options.delta1 else [end]
        channel = replace(channel, action=float(net.value(end)), exit_point=end)
        path, times, integral = _path(flow, start, limits, options.delta2)
    except Lost as cause:
        return LearnedChannel(channel, lost=str(cause))
    ratio = log_ratio(curvature, np.linalg.inv(system.covariance), integral)
    if not abs(ratio) < 700:
        return LearnedChannel(channel, lost="the integral along its path diverges")
    channel = replace(channel, regime=regime, prefactor=prefactor(regime, ratio, rate))
    return LearnedChannel(along(flow, channel, path, times), integral)


def blank(flow: Uphill, guide: xr.Dataset, action: float | None = None) -> Channel:
    """A channel with no path. By default its action is the network's value at the instanton's exit point."""
    end = guide["exit_point"].values
    channel = Channel(float(flow.net.value(end)) if action is None else action, end, descent=guide["descent"].values)
    return along(flow, channel, np.full((POINTS, len(end)), np.nan), np.full(POINTS, np.nan))


def along(flow: Uphill, channel: Channel, path: np.ndarray, times: np.ndarray) -> Channel:
    value, gradient, hessian = flow.net.value(path), flow.net.gradient(path), flow.net.hessian(path)
    return replace(channel, path=path, path_time=times, path_action=value, momentum=gradient, path_hessian=hessian)


def wall_minimum(flow: Uphill, target: Target, guess: np.ndarray) -> tuple[np.ndarray, int]:
    """Where V is stationary near `guess` on the wall that passes through there, and the number of that wall."""
    system, net, sizes = flow.system, flow.net, flow.sizes
    heights, slopes = (system.function(e)(guess) for e in (list(target.walls), system.derivative(list(target.walls))))
    k = int(np.nanargmin(np.abs(heights) / np.linalg.norm(slopes * sizes, axis=1)))
    g = system.function(target.walls[k])
    slope = system.function(system.derivative(target.walls[k]))
    g_size, v_size = np.linalg.norm(slopes[k] * sizes), np.linalg.norm(net.gradient(guess) * sizes)

    def lagrange(unknowns: np.ndarray) -> np.ndarray:
        x = guess + sizes * (unknowns[:-1] - 1)
        return np.r_[sizes * (net.gradient(x) / v_size - unknowns[-1] * slope(x) / g_size), g(x) / g_size]

    solution = root(lagrange, np.ones(system.dim + 1), tol=1e-12)
    x = guess + sizes * (solution.x[:-1] - 1)
    if np.abs(solution.fun).max() < ON_WALL and flow.distance(x, guess) < SAME_PLACE:
        return x, k
    raise Lost(_NO_MINIMUM)


def _on_wall(flow: Uphill, target: Target, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The minimum of V on the wall near `guess`, with h* and mu*."""
    system, net = flow.system, flow.net
    x, k = wall_minimum(flow, target, guess)
    gradient = system.derivative(target.walls[k])
    slope = system.function(gradient)(x)
    curvature = wall_hessian(net.hessian(x), net.gradient(x), slope, system.function(system.derivative(gradient))(x))
    rate = -float(system.drift(x) @ slope / np.linalg.norm(slope))
    if rate > 0 and (np.linalg.eigvalsh(curvature) > 0).all():
        return x, curvature, rate
    raise Lost(_NO_MINIMUM)


def _at_saddle(flow: Uphill, saddle: np.ndarray, path: np.ndarray, cut: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The network's saddle, and where its path ends, on the same side as `path`.

    That is just before the saddle on the one path that leads there, or `cut` along the drift's unstable direction.
    """
    if (rest := flow.rest_point(saddle)) is not None:
        rates, vectors = np.linalg.eig(-flow.system.jacobian(saddle) if cut else flow.jacobian(rest))
        if rates.real.min() < 0:
            k, distances = rates.real.argmin(), flow.distance(path, saddle)
            before = path[distances > 0.02 * distances.max()][-1] - saddle
            direction = vectors[:, k].real * np.sign(np.linalg.lstsq(vectors, before)[0][k].real)
            return rest, rest + (cut or ARRIVED / np.linalg.norm(direction / flow.sizes)) * direction
    raise Lost("its V has no saddle near the drift's")


def _path(
    flow: Uphill, start: np.ndarray, limits: list[np.ndarray], cut: float | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """The path from the attractor to `start` at even steps of length, its times, and I from `cut` onwards.

    `limits` holds the saddle if I is to be taken to its limit there.
    """
    times, weights, x = path_to(flow, start, nodes=6, tolerance=1e-9)
    assert flow.home is not None
    if cut:
        weights = weights * (np.linalg.norm(x - flow.home, axis=1) > cut)
    else:
        limits = [*limits, flow.home]
    integral = float(np.sum(weights * learned_integrand(flow, limits)(x)))
    return *even(flow, np.vstack([x, start]), np.append(times, 0)), integral


def path_to(flow: Uphill, end: np.ndarray, nodes: int, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The path from the attractor, which reaches `end` at time 0, as a Gauss rule: times, weights and points."""
    if (home := flow.home) is None:
        raise Lost("its V has no minimum near the attractor")
    steps = []
    for times, weights, x, _ in flow.backwards(end[None], tolerance, nodes):
        steps.append((times, weights, x[:, 0]))
        if flow.distance(x[-1, 0], home) <= max(ARRIVED, 30 * tolerance):
            times, weights, x = (np.concatenate(column)[::-1] for column in zip(*steps, strict=True))
            return times, weights, x
        if flow.has_strayed(x[-1, 0]):
            break
    raise Lost("its path does not lead back to the attractor")


def even(flow: Uphill, x: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A path at even steps of length, and the times there from 0."""
    length = np.append(0, np.cumsum(flow.distance(x[1:], x[:-1])))
    return resampled(x, length, POINTS), resampled(times - times[0], length, POINTS)
