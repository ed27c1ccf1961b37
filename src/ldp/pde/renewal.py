"""Solving A u = f, with A 1 = 0 and u = 0 at the exits, where the slowest rates are far below rounding error.

Rounding a row of A acts as a leak of 1e-16 per step, so a plain solve fails once u nears 1e12. Here one node in each
well is pinned. What is left relaxes quickly, so its sparse LU is accurate. The pins form a small Markov chain, whose
diagonal comes from A 1 = 0 and whose solution is taken in extended precision.
"""

from typing import NamedTuple

import mpmath
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

MAX_PINS = 40


class Renewal(NamedTuple):
    """`offsets[:, j]` is u less its value at pin j, without cancellation; the last column is u itself.

    `nearest` is the column to use at each node. `green` solves the transposed system. `lost` is the chance of
    ending at each node of the edge, and `astray` that of reaching the edge before a pin from each node. `rounding`
    bounds the relative error that rounding leaves.
    """

    offsets: np.ndarray
    nearest: np.ndarray
    green: np.ndarray
    lost: np.ndarray
    astray: np.ndarray
    pins: np.ndarray
    rounding: float


def renew(
    matrix: sparse.csr_array, load: np.ndarray, start: np.ndarray, exits: np.ndarray, edge: np.ndarray, pins: np.ndarray
) -> Renewal:
    """`start` weighs the nodes at which u is wanted, and `edge` marks some of the `exits`.

    A pin is added wherever paths are still found to linger.
    """
    for attempt in range(4):
        free = ~exits
        free[pins] = False
        lu = _factors(matrix[free][:, free].T)
        fields = np.zeros((len(load), len(pins) + 4))
        fields[pins, np.arange(len(pins))], fields[exits, -4], fields[edge, -3] = 1, 1, 1
        sources = np.column_stack([-(matrix @ fields[:, :-2]), load, np.abs(matrix.diagonal())])
        fields[free] = lu.solve(sources[free], trans="T")
        chances, (astray, time, steps) = fields[:, :-3], fields[:, -3:].T
        if np.abs(steps).max() < 1e10 or attempt == 3 or len(pins) >= MAX_PINS:
            break
        pins = np.append(pins, np.flatnonzero(free)[np.argmax(np.abs(lu.solve(np.ones(free.sum()))))])

    pinned = matrix[pins]
    gaps, visits = _chain(-pinned @ chances, load[pins] - pinned @ time, start @ chances[:, :-1])
    green = np.zeros(len(load))
    green[pins], green[free] = visits, lu.solve((start - visits @ pinned)[free])
    lost = np.where(edge, start - green @ matrix, 0)
    nearest = np.argmax(np.abs(chances), axis=1)
    return Renewal(time[:, None] + chances @ gaps, nearest, green, lost, astray, pins, 1e-15 * np.abs(steps).max())


def _factors(matrix: sparse.csc_array) -> SuperLU:
    """Without row exchanges, which would mix entries of very different sizes."""
    try:
        return splu(
            matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=4, options={"SymmetricMode": True}
        )
    except RuntimeError as fault:
        if "singular" in str(fault):
            raise ZeroDivisionError from fault
        raise


def _chain(rates: np.ndarray, load: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The differences u_i - u_j among the pins and the exit, which is the last column of `rates`, and the visits."""
    if not (np.isfinite(rates).all() and np.isfinite(load).all()):
        raise ZeroDivisionError
    with mpmath.workdps(700):
        generator = -mpmath.matrix(rates[:, :-1].tolist())
        for i, row in enumerate(rates):
            generator[i, i] = mpmath.fsum(np.delete(row, i).tolist())
        times = [*mpmath.lu_solve(generator, load.tolist()), 0]
        visits = mpmath.lu_solve(generator.T, start.tolist())
        return np.array([[float(u - v) for v in times] for u in times]), np.array([float(v) for v in visits])
