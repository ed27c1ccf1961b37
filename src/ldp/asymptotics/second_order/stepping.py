"""Linear equations for symmetric tensors, dY/dt = (M applied to each index of Y in turn) + source.

The steps are discontinuous Galerkin ones on the orbit's Gauss points. They have order 11 and damp stiff modes, and
their stages are the same forwards and backwards. Arrays have the steps along the first axis and the stages along the
second, in the order in which they are passed.
"""

from functools import reduce

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse.linalg import LinearOperator, gmres

from ldp.asymptotics.collocation import GAUSS

_TO_START, TO_END = GAUSS.basis(np.array([0.0, 1.0]))
_SLOPES = 2 * legendre.legvander(2 * GAUSS.points - 1, GAUSS.stages - 2) @ legendre.legder(GAUSS.to_legendre)
_RULE = np.linalg.solve(np.diag(GAUSS.weights) @ _SLOPES + np.outer(_TO_START, _TO_START), np.diag(GAUSS.weights))
"""The stages are the start plus the step times this matrix times the slopes at the stages."""
_RULE_RATES, _RULE_MODES = np.linalg.eig(_RULE)
_RULE_DUALS = np.linalg.inv(_RULE_MODES)

_MOST_ENTRIES = 27
"""A tensor with more entries than this is found by iteration, and not from one dense matrix."""
_TOLERANCES = {2: 1e-9, 3: 1e-6}
"""Of that iteration, by the order of the tensor. Stiffness amplifies the errors of a Hessian."""


def carry(matrices: np.ndarray, sources: np.ndarray, start: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Y at every stage. It is NaN from a step on which the iteration fails."""
    stages = np.empty_like(sources)
    if start.ndim == 1 or start.size <= _MOST_ENTRIES:
        for k, response in enumerate(_responses(matrices, sources, steps)):
            stages[k] = (response[:, :-1] @ start.ravel() + response[:, -1]).reshape(sources.shape[1:])
            start = at_end(stages[k])
        return stages
    for k, step in enumerate(steps):
        stages[k] = _iterated(step * matrices[k], start + step * _mix(_RULE, sources[k]))
        start = at_end(stages[k])
    return stages


def steady(matrix: np.ndarray, source: np.ndarray) -> np.ndarray:
    """The Y that does not change, for a stable matrix: the end of one very long step."""
    step = 1e8 / np.abs(np.linalg.eigvals(matrix)).min()
    matrices, sources = (np.broadcast_to(part, (1, GAUSS.stages, *part.shape)) for part in (matrix, source))
    return at_end(carry(matrices, np.array(sources), np.zeros_like(source), np.array([step]))[0])


def at_end(stages: np.ndarray) -> np.ndarray:
    """The value at the end of a step, from its stages."""
    return _mix(TO_END[None], stages)[0]


def _mix(matrix: np.ndarray, stages: np.ndarray) -> np.ndarray:
    return (matrix @ stages.reshape(len(stages), -1)).reshape(len(matrix), *stages.shape[1:])


def _responses(matrices: np.ndarray, sources: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each step, the stages that follow from each entry of the start, and in a last column from the sources."""
    count, stages, dim = matrices.shape[:3]
    operators = matrices
    for _ in range(sources.ndim - 3):  # the Kronecker sum gains one index at a time
        size = operators.shape[-1]
        old = operators[..., :, None, :, None] * np.eye(dim)[:, None, :]
        new = matrices[..., None, :, None, :] * np.eye(size)[:, None, :, None]
        operators = (old + new).reshape(count, stages, size * dim, size * dim)
    size = operators.shape[-1]
    rules = steps[:, None, None] * _RULE
    coupling = rules[:, :, None, :, None] * operators.swapaxes(1, 2)[:, None]
    causes = np.empty((count, stages, size, size + 1))
    causes[..., :-1] = np.eye(size)
    causes[..., -1] = rules @ sources.reshape(count, stages, size)
    equations = np.eye(stages * size) - coupling.reshape(count, stages * size, -1)
    return np.linalg.solve(equations, causes.reshape(count, stages * size, -1))


def _iterated(matrices: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The stages of one step of length 1, in the eigenvectors of the mean matrix, where its equations separate."""
    dim, order = matrices.shape[-1], known.ndim - 1
    if not (np.isfinite(matrices).all() and np.isfinite(known).all()):
        return np.full_like(known, np.nan)
    # The jitter keeps the eigenvectors independent, and only slows convergence.
    jitter = 1e-3 * np.random.default_rng(0).normal(size=(dim, dim)) / dim
    rates, modes = np.linalg.eig(np.tensordot(GAUSS.weights, matrices, 1) + jitter)
    duals = np.linalg.inv(modes)
    variations = duals @ matrices @ modes - np.diag(rates)
    gains = 1 / (1 - np.multiply.outer(_RULE_RATES, reduce(np.add.outer, [rates] * order)))
    rule = _RULE_DUALS @ _RULE

    def residual(flat: np.ndarray) -> np.ndarray:
        one = (variations @ flat.reshape(len(known), dim, -1)).reshape(known.shape)
        every = sum((one.swapaxes(1, axis) for axis in range(2, order + 1)), one)
        return flat - _mix(_RULE_MODES, gains * _mix(rule, every)).ravel()

    first = _mix(_RULE_MODES, gains * _mix(_RULE_DUALS, _transformed(duals, known))).ravel()
    operator = LinearOperator((known.size, known.size), residual, dtype=complex)
    solution, failure = gmres(operator, first, rtol=_TOLERANCES[order], restart=30, maxiter=2)
    return np.full_like(known, np.nan) if failure else _transformed(modes, solution.reshape(known.shape)).real


def _transformed(matrix: np.ndarray, stages: np.ndarray) -> np.ndarray:
    """The tensor at each stage, with `matrix` applied to all of its indices."""
    shape = stages.shape
    for _ in shape[1:]:
        stages = stages.reshape(len(stages), len(matrix), -1).swapaxes(1, 2) @ matrix.T
    return stages.reshape(shape)
