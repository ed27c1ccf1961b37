"""The backward equation on one mesh, by finite elements of high degree.

The generator is written div(D grad u) + v . grad u, with D = eps a / 2 and v the Ito drift less div D. Its natural
boundary condition is then that of a reflecting wall, and its transpose is the Fokker-Planck operator.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldp.pde.element import Element, element
from ldp.pde.limits import Function
from ldp.pde.region import FREE, TARGET, UNDEFINED, Nodes, Region
from ldp.pde.renewal import MAX_PINS, renew

CHUNK = 128
ACROSS = 0.3 * np.array([1, -0.5, 1])
"""The share of the extra diffusion that also acts across the flow, as a matrix that treats a cell's edges alike."""


class Solution(NamedTuple):
    """`doubts` estimates each cell's share of the relative error that one degree less would make.

    `leaks` is the relative error from paths that end at each kind of exit but the target, and `leak_doubts` says where
    finer cells could change that. `wells` holds the pinned points.
    """

    tau: float
    doubts: np.ndarray
    leaks: np.ndarray
    leak_doubts: np.ndarray
    other_error: float
    wells: np.ndarray


def _cell_terms(x: np.ndarray, shape: Element, equation: Function) -> tuple[np.ndarray, ...]:
    """Each cell's matrix and load, the diffusivity of its highest modes, and whether the equation is undefined on it.

    Those modes get extra diffusion along the flow. On a line this amount makes the nodal values exact, as the
    Scharfetter-Gummel scheme does at degree 1; here it damps the wiggles of coarse cells.
    """
    (xr, yr), (xs, ys) = shape.jacobians(x)
    volume = xr * ys - xs * yr
    values = equation(shape.values @ x)
    undefined = ~np.all(np.abs(values) < 1e100, axis=(0, 2))
    dxx, dxy, dyy, vx, vy = np.where(undefined[:, None], np.array([1, 0, 1, 0, 0])[:, None, None], values)
    drr = (dxx * ys**2 - 2 * dxy * ys * xs + dyy * xs**2) / volume
    drs = (dxy * (ys * xr + xs * yr) - dxx * ys * yr - dyy * xs * xr) / volume
    dss = (dxx * yr**2 - 2 * dxy * yr * xr + dyy * xr**2) / volume
    vr, vs = vx * ys - vy * xs, vy * xr - vx * yr

    p, speeds = shape.degree, np.abs([vr, vs, vr + vs]) + 1e-300
    width = (2 * np.abs([drr, dss, drr + 2 * drs + dss]) / speeds).min(axis=0)
    delay = 1 / (speeds.max(axis=0) * (4 * p - 2) * (p * width + np.hypot(1, (p + 1) * width)))
    along = np.array([vr * delay * vr, vr * delay * vs, vs * delay * vs]) @ (2 * shape.weights)
    extra = along + np.outer(ACROSS, (speeds.max(axis=0) ** 2 * delay) @ (2 * shape.weights))
    terms = np.hstack([*(np.array([drr, drs, dss, vr, vs]) * shape.weights), extra.T])
    matrices = (terms @ shape.table).reshape(len(x), len(shape.nodes), -1)
    top = extra + np.array([drr, drs, dss]) @ (2 * shape.weights)
    return matrices, (volume * shape.weights) @ shape.values, top.T, undefined


def _start_weights(starts: np.ndarray, nodes: Nodes, shape: Element) -> np.ndarray:
    """The weights on each cell's nodes that give the mean of a function over the starts."""
    origin = nodes.x[:, 0]
    inverse = np.linalg.inv((nodes.x[:, 1:3] - origin[:, None]).mT)

    def holder(start: np.ndarray) -> int:
        r, s = np.matvec(inverse, start - origin).T
        return int(np.argmax(np.minimum(np.minimum(r, s), 1 - r - s)))

    cells = np.array([holder(start) for start in starts])
    local = np.matvec(inverse[cells], starts - origin[cells])
    for _ in range(16):
        local += np.matvec(inverse[cells], starts - np.vecmat(shape.at(local), nodes.x[cells]))
    weights = np.zeros(nodes.x.shape[:2])
    np.add.at(weights, cells, shape.at(local) / len(starts))
    return weights


def _roughness(field: np.ndarray, top: np.ndarray, shape: Element, whole: np.ndarray) -> np.ndarray:
    """The energy norm of each cell's highest modes, or of all its modes in the cells `whole`."""
    size = np.abs(field).max(axis=1, keepdims=True) + 1e-300
    r, s = (field / size) @ shape.slope_modes.mT
    energy = np.abs(top[:, :1] * r**2 + 2 * top[:, 1:2] * r * s + top[:, 2:] * s**2)
    total = energy[:, -shape.degree :].sum(axis=1)
    total[whole] = energy[whole].sum(axis=1)
    return size[:, 0] * np.sqrt(total)


def solve_on(region: Region, degree: int, wells: np.ndarray) -> Solution:
    """tau, with an error of order h^(2 degree). Interior nodes are eliminated cell by cell before the sparse LU."""
    shape, problem = element(degree), region.curves.problem
    nodes, n = region.nodes(shape), shape.shared
    numbers, exits = nodes.numbers, nodes.exits.copy()
    chunks = (_cell_terms(nodes.x[i : i + CHUNK], shape, problem.coefficients) for i in range(0, len(numbers), CHUNK))
    matrices, loads, top, undefined = map(np.concatenate, zip(*chunks, strict=True))
    holes = numbers[undefined]
    exits[holes] = np.where(exits[holes] == FREE, UNDEFINED, exits[holes])
    weights = _start_weights(problem.starts, nodes, shape)

    def gather(values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers.ravel(), values.ravel())

    inverse = np.linalg.inv(matrices[:, n:, n:])
    extension, own_time = -inverse @ matrices[:, n:, :n], np.matvec(inverse, loads[:, n:])
    condensed = matrices[:, :n, :n] + matrices[:, :n, n:] @ extension
    places = np.repeat(numbers, n).astype(np.int32), np.tile(numbers, n).ravel().astype(np.int32)
    load = gather(loads[:, :n] - np.matvec(matrices[:, :n, n:], own_time))
    start = gather(weights[:, :n] + np.vecmat(weights[:, n:], extension))
    x = np.zeros((len(exits), 2))
    x[numbers] = nodes.x[:, :n]
    away = np.where(exits == FREE, 0, np.inf)
    pins = np.unique([np.argmin(np.abs(x - well) @ (1 / region.mesh.unit) + away) for well in wells[:MAX_PINS]])
    edge = (exits != FREE) & (exits != TARGET)
    found = renew(sparse.csr_array((condensed.ravel(), places)), load, start, exits != FREE, edge, pins)

    tau = start @ found.offsets[:, -1] + np.vdot(weights[:, n:], own_time)
    u, green = found.offsets[numbers, found.nearest[numbers[:, :1]]], found.green[numbers]
    u = np.hstack([u, own_time + np.matvec(extension, u)]) / abs(tau)
    green = np.hstack([green, np.vecmat(weights[:, n:] - np.vecmat(green, matrices[:, :n, n:]), inverse)])
    astray = found.astray[numbers]
    astray = np.hstack([astray, np.matvec(extension, astray)])
    of_u, of_astray, of_green = (_roughness(w, top, shape, nodes.straightened) for w in (u, astray, green))
    doubts = np.where(undefined, 0, of_u * of_green)

    # A path that is cut short might have lasted as long as one from the worst place that is known.
    worth = 2 * max(1, np.abs(found.offsets[found.pins, -1]).max() / abs(tau))
    leaks = worth * np.abs(np.bincount(exits + 1, found.lost, TARGET + 2)[1:-1])
    spilt = np.abs((found.lost * (exits == UNDEFINED))[numbers].sum(axis=1))
    leak_doubts = worth * np.where(undefined, spilt, of_astray * of_green)
    other_error = found.rounding + doubts[nodes.straightened].sum()
    return Solution(tau, doubts, leaks, leak_doubts, other_error, x[found.pins])
