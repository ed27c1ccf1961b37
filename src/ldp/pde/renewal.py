"""Solving A u = f, with A 1 = 0 and u = 0 at the exits, where the slowest rates are far below rounding error.

Rounding a row of A acts as a leak of 1e-16 per step, so a plain solve fails once u nears 1e12. Here one node in each
well is pinned. What is left relaxes quickly, so its sparse LU is accurate. The pins form a small Markov chain, whose
diagonal comes from A 1 = 0 and which is solved without a subtraction.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from ldp.landscape import chains
from ldp.pde.thresholds import LINGERING, MAX_PINS


class Renewal(NamedTuple):
    """`offsets[:, j]` is u less its value at pin j, without cancellation; the last column is u itself.

    `nearest` is the column to use at each node. `green` solves the transposed system. `lost` is the chance of
    ending at each node of the edge, and `astray` that of reaching the edge before a pin from each node. `lasting`
    is u after the first pin or exit, for the paths that do not reach the edge. `rounding` bounds the
    relative error that rounding leaves.
    """

    offsets: np.ndarray
    nearest: np.ndarray
    green: np.ndarray
    lost: np.ndarray
    astray: np.ndarray
    lasting: np.ndarray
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
        chances, astray, time, steps = _until_pinned(matrix, load, lu, free, exits, edge, pins)
        if steps < LINGERING or attempt == 3 or len(pins) >= MAX_PINS:
            break
        occupation = np.abs(lu.solve(np.ones(free.sum())))
        pins = np.append(pins, np.flatnonzero(free)[np.argmax(occupation)])

    pinned = matrix[pins]
    rates = -pinned @ chances
    gaps = chains.differences(rates, load[pins] - pinned @ time)
    visits = chains.visits(rates, start @ chances[:, :-1])
    if not (np.isfinite(gaps).all() and np.isfinite(visits).all()):
        raise ZeroDivisionError

    green = np.zeros(len(load))
    green[pins] = visits
    green[free] = lu.solve((start - visits @ pinned)[free])
    lost = np.where(edge, start - green @ matrix, 0)
    nearest = np.argmax(np.abs(chances), axis=1)
    to_pins = np.abs(chances[:, :-1])
    lasting = to_pins @ np.abs(gaps[:-1, -1]) / (to_pins.sum(axis=1) + np.abs(chances[:, -1] - astray))
    return Renewal(time[:, None] + chances @ gaps, nearest, green, lost, astray, lasting, pins, 1e-15 * steps)


def _until_pinned(
    matrix: sparse.csr_array,
    load: np.ndarray,
    lu: SuperLU,
    free: np.ndarray,
    exits: np.ndarray,
    edge: np.ndarray,
    pins: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """For paths that stop at the first pin or exit, from each node: the chances of each pin and of the exits, the
    chance of the edge, and the mean time. Also the most steps that the discrete process takes for that."""
    stops = np.zeros((len(load), len(pins) + 2))
    stops[pins, np.arange(len(pins))] = 1
    stops[exits, -2] = 1
    stops[edge, -1] = 1
    sources = np.column_stack([-(matrix @ stops), load, np.abs(matrix.diagonal())])
    fields = np.hstack([stops, np.zeros((len(load), 2))])
    fields[free] = lu.solve(sources[free], trans="T")
    astray, time, steps = fields[:, -3:].T
    return fields[:, :-3], astray, time, np.abs(steps).max()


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
