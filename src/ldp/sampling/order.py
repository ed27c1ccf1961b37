"""How fast the bias of the time step falls with it. Shadows give the bias only if that is known, so this errs low."""

import numpy as np

from ldp.landscape.attractors import stability
from ldp.model.symbolic import Step
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.sampling.thresholds import FADED, NEAR_START, WEAK_INFLOW

PROJECTIONS = 8


def weak_order(system: System, target: Target | None, eps: float) -> float:
    """The order to assume for `heun`: 2, or less at a kink, a bound, a jump, fading noise or a start by a wall."""
    reflecting = _on_bounds(system, target)
    if any(_is_weakly_repelled(system, eps, i, point) for i, point in reflecting):
        return 0.5
    has_jumps = any(entry.has(Step) for entry in (*system.b, *system.b1))
    edges = [*_on_walls(system, target), *(point for _, point in reflecting)]
    has_rough_noise = not system.additive and (system.kinks or any(_has_faded(system, point) for point in edges))
    if has_jumps or has_rough_noise or _starts_at_wall(system, target, eps):
        return 1
    return 1.5 if reflecting or system.kinks else 2


def _on_bounds(system: System, target: Target | None) -> list[tuple[int, np.ndarray]]:
    """For each bound that is outside the target, its variable and its point next to the attractor."""
    found = []
    for i, end in np.argwhere(np.isfinite(system.bounds)).tolist():
        point = system.attractor.copy()
        point[i] = system.bounds[i, end]
        if target is None or not target.contains(point):
            found.append((i, point))
    return found


def _on_walls(system: System, target: Target | None) -> list[np.ndarray]:
    """A point of each wall, by Newton's method from the attractor. Where the noise is constant, none is needed."""
    if target is None or system.additive:
        return []
    slopes = system.function(system.derivative(list(target.walls)))
    each = np.arange(len(target.walls))
    points = np.tile(system.attractor, (len(each), 1))
    for _ in range(PROJECTIONS):
        normals = slopes(points)[each, each] * system.scales
        with np.errstate(all="ignore"):
            moves = (
                -(target.heights(points)[each, each] / np.vecdot(normals, normals))[:, None] * normals * system.scales
            )
        points = np.clip(points + np.nan_to_num(moves, posinf=0, neginf=0), *system.bounds.T)
    return list(points)


def _starts_at_wall(system: System, target: Target | None, eps: float) -> bool:
    """Whether paths may exit in their first step, whose middle is then far from the time of that."""
    if target is None:
        return False
    slopes = system.function(system.derivative(list(target.walls)))(system.starts)
    variances = eps * np.sum((slopes @ system.noise(system.starts)) ** 2, axis=-1)
    rate = stability(system, system.attractor)
    return bool((rate * target.heights(system.starts) ** 2 < NEAR_START**2 * variances).any())


def _has_faded(system: System, point: np.ndarray) -> bool:
    return not (np.diag(system.diffusion(point)) >= FADED * np.diag(system.diffusion(system.attractor))).all()


def _is_weakly_repelled(system: System, eps: float, i: int, point: np.ndarray) -> bool:
    """Whether paths linger on a bound where the noise is a square root, with a density that is infinite there.

    The density goes as distance^(index - 1), where index = 2 b / (eps da/dx), and the order is that index.
    """
    variance, slope, drift = system.function(
        [system.a[i, i], system.derivative(system.a[i, i])[i], system.b[i] + eps * system.b1[i]]
    )(point)
    return bool(variance == 0 and eps * slope != 0 and 0 < 2 * drift / (eps * slope) < WEAK_INFLOW)
