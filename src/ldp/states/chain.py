"""The Markov chain among the states. Rates are given by their logarithms, as (from, to), with -inf for none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ldp.landscape.chains import log_visits


class Propagated(NamedTuple):
    """Logarithms of values, their relative errors, and for each the rate (from, to) that adds most to its error."""

    log_values: np.ndarray
    errors: np.ndarray
    weakest: np.ndarray


def _tree_weights(log_rates: np.ndarray, add: np.ufunc) -> np.ndarray:
    """For each state, the sum over the spanning trees that lead to it of the product of their rates, up to a factor.

    This elimination has no subtraction, so `add` may also be the maximum, which leaves each state's best tree.
    """
    table = np.array(log_rates, dtype=float)
    with np.errstate(invalid="ignore"):
        for k in range(len(table) - 1, 0, -1):
            table[:k, k] -= add.reduce(table[k, :k])
            table[:k, :k] = add(table[:k, :k], table[:k, k, None] + table[k, :k])
        weights = np.zeros(len(table))
        for k in range(1, len(table)):
            weights[k] = add.reduce(weights[:k] + table[:k, k])
        weights -= add.reduce(weights)
    return weights if np.isfinite(weights).all() else np.full(len(table), np.nan)


def levels(barriers: np.ndarray) -> np.ndarray:
    """The global quasipotential at each state, 0 at the deepest; NaN unless every state leads to every other."""
    return 0.0 - _tree_weights(-barriers, np.maximum)


def log_occupancies(log_rates: np.ndarray) -> np.ndarray:
    return _tree_weights(log_rates, np.logaddexp)


def log_mean_times(log_rates: np.ndarray) -> np.ndarray:
    """From each state to the exit, which is the last column."""
    return np.logaddexp.reduce(log_visits(log_rates), axis=1)


def propagated(solve: Callable[[np.ndarray], np.ndarray], log_rates: np.ndarray, spreads: np.ndarray) -> Propagated:
    """The errors add what each rate changes if its logarithm is off by its spread, in the worse direction."""
    log_values = solve(log_rates)
    edges = np.argwhere(np.isfinite(log_rates))
    changes = np.zeros((max(len(edges), 1), len(log_values)))
    for change, edge in zip(changes, map(tuple, edges), strict=False):
        for sign in (-1, 1):
            moved = log_rates.copy()
            moved[edge] += sign * spreads[edge]
            with np.errstate(invalid="ignore"):
                change[:] = np.maximum(change, np.abs(np.expm1(solve(moved) - log_values)))
    weakest = edges[np.nan_to_num(changes).argmax(axis=0)] if len(edges) else np.zeros((len(log_values), 2), dtype=int)
    return Propagated(log_values, changes.sum(axis=0), weakest)
