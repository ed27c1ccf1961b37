"""A first box for the two-dimensional solver, from least actions on a coarse grid. The solver verifies it."""

from itertools import product
from math import gcd
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from ldp.landscape.fixed_points import fixed_points_from
from ldp.model.findings import UNREACHABLE, Finding, Refusal
from ldp.pde.problem import Problem
from ldp.pde.thresholds import MARGIN

SIZE = 61
STEPS = np.array([step for step in product(range(-3, 4), repeat=2) if gcd(*step) == 1])


class Survey(NamedTuple):
    """The `box`, the `wells` in it, and the cells to begin with along each axis."""

    box: np.ndarray
    wells: np.ndarray
    counts: np.ndarray


class Grid:
    """A graph on a box, whose edges cost the least action of a straight step, |b| |dx| - b . dx in the metric 1/a."""

    def __init__(self, problem: Problem, box: np.ndarray) -> None:
        self.box, self.spacing = box, np.ptp(box, axis=1) / (SIZE - 1)
        fine = _lattice(box, 2 * SIZE - 1)
        self.points = fine[::2, ::2].reshape(-1, 2)
        level = np.nan_to_num(problem.level(fine[::2, ::2]), nan=-np.inf)
        inside = (level >= 0).ravel()
        self.arrivals = inside if inside.any() else (3 * level - ndimage.minimum_filter(level, 3) >= 0).ravel()

        (bx, by), (axx, axy, ayy) = problem.drift(fine).transpose(2, 0, 1), problem.diffusion(fine)
        metric = np.array([ayy, -axy, axx]) / np.maximum(axx * ayy - axy**2, 1e-9 * axx * ayy)
        px, py = metric[0] * bx + metric[1] * by, metric[1] * bx + metric[2] * by
        origins = np.indices((SIZE, SIZE)).reshape(2, -1, 1)
        ends = origins + STEPS.T[:, None]
        valid = ((ends >= 0) & (ends < SIZE)).all(axis=0) & ~inside[:, None]
        (origin, step), (i, j) = np.nonzero(valid), (origins + ends)[:, valid]
        dx, dy = (STEPS * self.spacing)[step].T
        length = metric[0][i, j] * dx**2 + 2 * metric[1][i, j] * dx * dy + metric[2][i, j] * dy**2
        cost = np.sqrt((px * bx + py * by)[i, j] * length) - px[i, j] * dx - py[i, j] * dy
        known = np.isfinite(cost)
        links = origin[known].astype(np.int32), (origin + STEPS[step] @ [SIZE, 1])[known].astype(np.int32)
        self.graph = sparse.csr_array((np.maximum(cost[known], 1e-300), links), shape=(SIZE**2, SIZE**2))

    def index(self, x: np.ndarray) -> np.ndarray:
        return np.rint((x - self.box[:, 0]) / self.spacing).astype(int) @ [SIZE, 1]

    def action(self, sources: np.ndarray) -> np.ndarray:
        return dijkstra(self.graph, indices=self.index(sources), min_only=True)

    def barrier(self, action: np.ndarray) -> float:
        return action[self.arrivals].min(initial=np.inf)


def _lattice(box: np.ndarray, size: int) -> np.ndarray:
    return np.stack(np.meshgrid(*np.linspace(box[:, 0], box[:, 1], size).T, indexing="ij"), axis=-1)


def _hull(points: np.ndarray, pad: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return np.clip(np.column_stack([points.min(axis=0) - pad, points.max(axis=0) + pad]), limits[:, :1], limits[:, 1:])


def widened(box: np.ndarray, amounts: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """`box` with each side moved out by its amount, in widths of the box."""
    return np.clip(
        box + np.reshape(amounts, (2, 2)) * np.ptp(box, axis=1)[:, None] * [-1, 1], limits[:, :1], limits[:, 1:]
    )


def _stable_points(problem: Problem, box: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The stable fixed points in `box` that Newton's method finds from a lattice and from the points `known`."""
    guesses = np.vstack([_lattice(box, 16).reshape(-1, 2), known])
    points, is_stable = fixed_points_from(problem.system, guesses @ problem.inverse.T)
    z = points[is_stable] @ problem.frame.T
    return z[((z >= box[:, 0]) & (z <= box[:, 1])).all(axis=1)]


def _enclose(problem: Problem, box: np.ndarray, wells: np.ndarray) -> Survey:
    """Grow `box` until it holds the target and all that paths visit on their way from each well, then crop it."""
    eps, limits, starts, spare, crops = problem.eps, problem.limits, problem.starts, 4, 3
    for _ in range(40):
        grid = Grid(problem, box)
        actions = [grid.action(well[None]) for well in wells]
        barriers = [grid.barrier(action) for action in actions]
        finite = [barrier if barrier < np.inf else 0 for barrier in barriers]
        excess = np.min([grid.action(starts), *(a - b for a, b in zip(actions, finite, strict=True))], axis=0)
        square = excess.reshape(SIZE, SIZE)
        sides = np.array([square[0].min(), square[-1].min(), square[:, 0].min(), square[:, -1].min()])
        sides[(box == limits).ravel()] = np.inf
        if min(barriers) == np.inf:
            if sides.min() == np.inf:
                break
            box = widened(box, 0.7 * (sides <= 2 * sides.min() + MARGIN * eps), limits)
            continue
        visited = excess < MARGIN * eps
        crop = _hull(np.vstack([grid.points[visited], wells, starts]), 1.5 * grid.spacing, limits)
        if (sides < MARGIN * eps).any() and spare:
            box, spare = widened(box, 0.4 * (sides < MARGIN * eps), limits), spare - 1
        elif (np.ptp(crop, axis=1) < 0.4 * np.ptp(box, axis=1)).any() and crops:
            box, crops = widened(crop, np.full(4, 0.2), limits), crops - 1
        else:
            climbs = np.abs([np.gradient(action.reshape(SIZE, SIZE), *grid.spacing) for action in actions])
            climbs = np.where(np.isfinite(climbs), climbs, 0).reshape(len(wells), 2, -1)[..., visited].mean(axis=(0, 2))
            ratio = np.clip(np.nan_to_num(np.divide(*climbs * np.ptp(crop, axis=1)), nan=1), 1 / 6, 6)
            cells = np.clip((max(finite) / eps + MARGIN) / 3, 8, 36)
            return Survey(crop, wells, np.ceil(cells * ratio ** np.array([0.5, -0.5])).astype(int))
    evidence = "no way to the target was found: it lies past a bound or a zero of the noise, or paths run away first"
    raise Refusal(Finding(UNREACHABLE, evidence))


def survey(problem: Problem, way: np.ndarray, fixed: np.ndarray) -> Survey:
    """The search starts from the points on the `way` to the target and the `fixed` points, if any are known.

    Another well matters, however rarely it is visited, if it is about as hard to leave as to reach.
    """
    eps, limits, wells = problem.eps, problem.limits, problem.attractor[None]
    pad = np.sqrt(2 * MARGIN * eps) * problem.scales
    first = _enclose(problem, _hull(np.vstack([wells, problem.starts, way]), pad, limits), wells)

    horizon = _hull(np.vstack([widened(first.box, np.full(4, 2), limits).T, fixed]), np.zeros(2), limits)
    others = _stable_points(problem, horizon, np.vstack([fixed, _lattice(first.box, 16).reshape(-1, 2)]))
    others = others[
        ~(problem.level(others) >= 0) & (np.abs(others - wells) > 1e-4 * np.ptp(horizon, axis=1)).any(axis=1)
    ]
    if not len(others):
        return first
    grid = Grid(problem, widened(_hull(np.vstack([first.box.T, others]), np.zeros(2), limits), np.full(4, 0.1), limits))
    there = grid.action(np.vstack([wells, problem.starts]))[grid.index(others)]
    returns = [grid.action(well[None]) for well in others]
    back = np.array([min(grid.barrier(action), action[grid.index(wells)[0]]) for action in returns])
    if (matter := there - back < MARGIN * eps).any():
        wells = np.vstack([wells, others[matter]])
        first = _enclose(problem, _hull(np.vstack([first.box.T, wells]), np.zeros(2), limits), wells)
    enclosed = ((others >= first.box[:, 0]) & (others <= first.box[:, 1])).all(axis=1)
    return first._replace(wells=np.vstack([problem.attractor, others[enclosed]]))
