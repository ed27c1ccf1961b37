"""Fixed points of the noiseless flow: finding one from a guess, and following one as parameters change."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ldp.model.errors import ModelError


class Flow(Protocol):
    def drift(self, x: np.ndarray) -> np.ndarray: ...

    def jacobian(self, x: np.ndarray) -> np.ndarray: ...


def point_text(x: np.ndarray) -> str:
    shown = np.where(np.abs(x) > 1e-14 * np.abs(x).max(), x, 0.0)
    return f"({', '.join(f'{value:.6g}' for value in shown[:8])}{', ...' * (len(x) > 8)})"


def newton_step(flow: Flow, x: np.ndarray) -> np.ndarray:
    """The full Newton step from `x`; NaN where there is none."""
    try:
        return -np.linalg.solve(flow.jacobian(x), flow.drift(x))
    except np.linalg.LinAlgError:
        return np.full_like(x, np.nan)


def newton(flow: Flow, guess: np.ndarray) -> np.ndarray | None:
    """The simple fixed point, stable or not, that Newton's method reaches from `guess`, to rounding error."""
    x = np.array(guess, dtype=float)
    size, last = np.abs(x).max(), np.inf
    for _ in range(40):
        step = newton_step(flow, x)
        length = np.abs(step).max()
        if not np.isfinite(length):
            return None
        size = max(size, np.abs(x).max())
        if length <= 1e-15 * size:
            return x + step
        if last <= length <= max(1e-10 * size, 1e-14) and _bend(flow, x, flow, x + step) < 1e-6:
            return x  # steps that no longer shrink where the drift is linear are its rounding error
        for _ in range(20):
            if np.isfinite(flow.drift(x + step)).all():
                break
            step /= 2
        x, last = x + step, length
    return None


def stability(flow: Flow, x: np.ndarray) -> float:
    """The slowest rate of decay towards `x`; 0 where that is not positive beyond rounding error."""
    jacobian = flow.jacobian(x)
    if not np.isfinite(jacobian).all():
        return 0.0
    rates = np.linalg.eigvals(jacobian)
    slowest = -float(rates.real.max())
    return slowest if slowest > 1e-12 * np.abs(rates).max() else 0.0


def _bend(flow: Flow, x: np.ndarray, other: Flow, y: np.ndarray) -> float:
    """How far the Jacobian at `y` is from that at `x`, as a fraction that does not depend on units."""
    change = np.linalg.solve(flow.jacobian(x), other.jacobian(y)) - np.eye(len(x))
    return float(np.abs(np.linalg.eigvals(change)).max()) if np.isfinite(change).all() else np.inf


def settle(flow: Flow, guess: np.ndarray) -> np.ndarray:
    """The stable fixed point to which the flow carries `guess`. Newton's method alone could land in another basin."""
    x = np.array(guess, dtype=float)
    if not (np.isfinite(flow.drift(x)).all() and np.isfinite(flow.jacobian(x)).all()):
        raise ModelError(f"the drift or its slope is not finite at {point_text(x)}; give a point inside its domain")
    span = 1 / (np.abs(np.linalg.eigvals(flow.jacobian(x))).max() or 1.0)
    budget = 60_000
    for _ in range(80):
        root = newton(flow, x)
        if root is not None and stability(flow, root):
            if all(_bend(flow, root, flow, root + part * (x - root)) < 0.2 for part in (0.3, 0.7, 1)):
                return root
        elif not flow.drift(x).any():
            raise ModelError(
                f"the fixed point at {point_text(x)} is not linearly stable; give a guess nearer a stable state"
            )
        x, budget = _flowed(flow, x, span, budget)
        if not np.isfinite(x).all() or np.abs(x).max() > 1e30 * (1 + np.abs(guess).max()):
            raise ModelError(
                f"the flow from {point_text(guess)} runs away or leaves the drift's domain, and reaches no stable "
                "fixed point; check the signs in the drift, or give a guess nearer a stable state"
            )
        if budget <= 0:
            break
        span *= 2
    raise ModelError(
        f"the flow from {point_text(guess)} reaches no linearly stable fixed point, and ends near {point_text(x)}: it "
        "may drift for ever, circle a limit cycle, or creep to a degenerate point. Give a guess nearer a stable state"
    )


def _flowed(flow: Flow, x: np.ndarray, span: float, budget: int) -> tuple[np.ndarray, int]:
    from scipy.integrate import LSODA

    floor = 1e-10 * (np.abs(x).max() or 1.0)
    solver = LSODA(lambda _, y: flow.drift(y), 0, x, span, rtol=1e-6, atol=floor, jac=lambda _, y: flow.jacobian(y))
    while solver.status == "running" and budget > 0 and np.abs(solver.y).max() < 1e40:
        solver.step()
        budget -= 1
    return (np.full_like(x, np.nan) if solver.status == "failed" else solver.y), budget


def follow(flow_at: Callable[[float], Flow], x: np.ndarray) -> np.ndarray | None:
    """The stable fixed point of `flow_at(1)` on the branch through `x` at `flow_at(0)`; None if that ends before.

    A step counts only if the Jacobian changes little all along it, so it cannot land on another branch. The one
    exception is the shortest step, which may cross a kink of the drift while the point stays clearly stable.
    """
    done, step, shortest, here = 0.0, 1.0, 1e-9, flow_at(0.0)
    first = stability(here, x)
    while done < 1:
        step = min(step, 1 - done)
        there = flow_at(done + step)
        y = newton(there, x)
        if y is not None and stability(there, y):
            on_the_way = [(flow_at(done + part * step), x + part * (y - x)) for part in (0.3, 0.7)] + [(there, y)]
            smooth = all(_bend(here, x, *point) < 0.4 for point in on_the_way)
            if smooth or (step < shortest and stability(here, x) > 1e-2 * first and np.allclose(x, y, 1e-6, 1e-6)):
                x, here, done, step = y, there, done + step, 2 * step
                continue
        if step < shortest:
            return None
        step /= 2
    return x
