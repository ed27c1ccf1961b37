"""The errors that come from the shapes of the well, of the path and of the exit."""

import math

import numpy as np

from ldp.asymptotics.collocation import GAUSS
from ldp.asymptotics.hamiltonian import Hamiltonian, ScaledTarget
from ldp.asymptotics.orbit import Orbit
from ldp.asymptotics.second_order import thresholds
from ldp.asymptotics.second_order.expansion import SHAPE_OF_EXIT, SHAPE_OF_WELL, Effect
from ldp.asymptotics.second_order.profiles import Laplace, Line, is_before_top, is_within
from ldp.asymptotics.second_order.rate import Rate
from ldp.asymptotics.second_order.saddle import Arrival

_SLOW_LINES = 2


def of_well(ham: Hamiltonian, target: ScaledTarget, rate: Rate, eps: np.ndarray) -> tuple[Effect, float]:
    """The worst of the lines towards the exit and along the slowest fluctuations; and the first's own correction."""
    response = np.linalg.solve(ham.linear @ ham.frame, np.eye(ham.dim))
    _, directions = np.linalg.eigh(response @ ham.diffusion(ham.origin) @ response.T)
    slowest = np.linalg.solve(ham.frame.T, directions[:, ::-1]).T[: min(_SLOW_LINES, ham.dim - 1)]
    sizes, corrections = [0 * eps], [0.0]
    for covector in (rate.arriving.leg.points.gradient[0, 0], *slowest):
        covector = covector / np.sqrt(covector @ ham.covariance @ covector)
        sides = Line(ham, ham.origin, ham.covariance @ covector, covector).sides(rate.action)
        series = Laplace.of(sides, rate.action)
        remainder = 0 * eps
        for sign, side in zip((1, -1), sides, strict=True):
            counted = is_within(ham, target, side) & is_before_top(side, thresholds.RIM * rate.action)
            remainder += series.remainder(side, sign, counted, eps)
        sizes.append(np.abs(remainder))
        corrections.append(series.correction)
    evidence = "the well is too far from a parabola, or is cut short, within the reach of the noise"
    return Effect(SHAPE_OF_WELL, evidence, np.max(sizes, axis=0)), corrections[min(1, len(corrections) - 1)]


def of_saddle(
    ham: Hamiltonian, target: ScaledTarget, rate: Rate, descent: np.ndarray | None, eps: np.ndarray
) -> tuple[Effect, float]:
    """The line across the saddle, as far as the `descent` goes if paths go on; and that line's own correction."""
    arrival = rate.end
    assert isinstance(arrival, Arrival)
    ahead, behind = Line(ham, arrival.z, arrival.across, arrival.gradient).sides(rate.action)
    series = Laplace.of([ahead, behind], rate.action)
    remainder = series.remainder(behind, -1, is_before_top(behind, 0.0) & (behind.weights > 0), eps)
    if descent is None:
        remainder *= 2
    else:
        is_short = ahead.radii <= np.max((descent - arrival.z) @ arrival.gradient)
        counted = is_within(ham, target, ahead) & is_before_top(ahead, 0.0) & is_short
        remainder += series.remainder(ahead, 1, counted, eps)
    evidence = f"the saddle at {ham.text(arrival.z)} is too flat, too lopsided or too near the target"
    return Effect(SHAPE_OF_EXIT, evidence, np.abs(remainder)), series.correction


def of_wall(ham: Hamiltonian, orbit: Orbit, rate: Rate, eps: np.ndarray) -> tuple[Effect, float]:
    """The resistance of the path, as that of one variable which spends its action as fast; and its own correction."""
    powers, remaining, durations = _spending(ham, rate)
    z, p = np.split(orbit.polynomial.nodes[-1], 2)
    last = float(ham.power(z, p))
    span = 1e-3 * rate.arriving.leg.steps[0]
    end, before = ham.power(*np.split(orbit.polynomial(orbit.polynomial.times[-1] - np.array([0, span])), 2, axis=-1))
    correction = (end - before) / (2 * span * last**2)
    excess = np.sqrt(last * powers) - powers * (1 + correction * remaining)
    remainder = np.exp(-remaining / eps[:, None]) @ (durations * excess) / eps
    evidence = f"the flow at the exit point {ham.text(z)} is almost at rest or along the wall, or changes too fast"
    return Effect(SHAPE_OF_EXIT, evidence, np.abs(remainder)), float(correction)


def of_bottlenecks(ham: Hamiltonian, rate: Rate, eps: np.ndarray) -> Effect:
    """Where the path is much slower than at its ends, it adds to the well's mass and to the saddle's resistance."""
    powers, remaining, durations = _spending(ham, rate)
    ends = [(rate.action - remaining, ham.slowest)]
    if isinstance(rate.end, Arrival):
        ends.append((remaining, rate.end.rate))
    sizes = 0 * eps
    for heights, speed in ends:
        heights = np.maximum(heights, 1e-4 * rate.action)
        excess = np.sqrt(speed * powers) - thresholds.BOTTLENECK * powers / np.sqrt(2 * heights)
        excess[heights < 1e-3 * rate.action] = 0.0
        sizes += np.exp(-heights / eps[:, None]) @ (durations * np.maximum(excess, 0)) / np.sqrt(2 * math.pi * eps)
    return Effect(SHAPE_OF_WELL, "the path runs through a bottleneck, where the flow is almost at rest", sizes)


def _spending(ham: Hamiltonian, rate: Rate) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each stage from the end backwards: the action spent in unit time, the action that remains, and the weight."""
    legs = rate.arriving.leg, rate.leaving.leg
    powers = np.vstack([ham.power(leg.points.z, leg.points.momentum) for leg in legs])
    steps = np.concatenate([leg.steps for leg in legs])[:, None]
    durations = steps * GAUSS.weights
    costs = np.sum(durations * powers, axis=1, keepdims=True)
    remaining = np.cumsum(costs, axis=0) - costs + steps * powers @ GAUSS.matrix.T
    return powers.ravel(), np.maximum(remaining, 0).ravel(), durations.ravel()
