"""One damped Newton step for the action of a polygon.

A side from z0 to z1 costs the minimum over its time t of the maximum over p of p . (z1 - z0) - t h(middle, p).
It couples only its two nodes, so the Hessian is block tridiagonal.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg.lapack import dpbsv

from ldp.asymptotics.hamiltonian import Hamiltonian, apply, least_squares
from ldp.asymptotics.polygon import End, Polygon
from ldp.landscape.points import norm


@dataclass(frozen=True)
class Step:
    moves: np.ndarray
    """Of every node."""
    gain: float
    """The action that the step promises to save."""
    end: End | None
    """The polygon's end, with the walls that no longer hold it released."""


def newton_step(ham: Hamiltonian, polygon: Polygon, damping: float) -> Step | None:
    """None if the damped Hessian is not positive definite.

    Damping holds back the sides' times and shapes, and fades out the terms in h_x and h_xx. A large value thus gives
    the Gauss-Newton step, which is safe far from a minimum.
    """
    n = ham.dim
    trust = max(1 - damping, 0.0)
    side_gradients, side_hessians = _side_derivatives(ham, polygon, damping, trust)

    # The first node is fixed. Each of the others ends one side, and all but the last begin the next.
    gradient = side_gradients[:, n:]
    gradient[:-1] += side_gradients[1:, :n]
    diagonal = side_hessians[:, n:, n:]
    diagonal[:-1] += side_hessians[1:, :n, :n] + _against_sliding(polygon)
    below = side_hessians[1:, n:, :n]

    end = polygon.end
    if end:
        end, gradient[-1], diagonal[-1] = _held_on_walls(end, polygon.nodes[-1], gradient[-1], diagonal[-1], trust)
    else:
        gradient, diagonal, below = gradient[:-1], diagonal[:-1], below[:-1]

    solution = _solve_block_tridiagonal(diagonal, below, gradient)
    if solution is None:
        return None
    moves = np.zeros(polygon.nodes.shape)
    moves[1 : len(solution) + 1] = -solution
    return Step(moves, float(np.vdot(solution, gradient)) / 2, end)


def _side_derivatives(
    ham: Hamiltonian, polygon: Polygon, damping: float, trust: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the damped Hessian of each side's cost, by its two nodes (z0, z1)."""
    difference, mean = _difference_and_mean(ham.dim)
    p = polygon.momenta
    t = polygon.times[:, None]
    h_x = ham.h_x(polygon.middles, p)
    h_px, h_xx = ham.second(polygon.middles, p)
    if ham.is_bounded:
        springs = (ham.excess(polygon.middles) != 0) * ham.stiffness / polygon.slack.give
        h_x = h_x - springs * p
        h_px = h_px - springs[:, None] * np.eye(ham.dim)
    force = h_x @ mean
    gradients = p @ difference - t * force

    # At a fixed time, p follows the nodes so as to keep z1 - z0 = t h_p.
    slip = difference - t[..., None] * h_px @ mean
    p_by_nodes = polygon.metric @ slip / t[..., None]
    hessians = slip.mT @ p_by_nodes
    if trust:
        hessians -= trust * t[..., None] * (mean.T @ h_xx @ mean)

    # The time then follows the nodes too, which subtracts a Schur complement.
    share = polygon.action / len(t)
    velocity = polygon.sides / t
    by_nodes_and_time = apply(p_by_nodes.mT, velocity) + trust * force
    by_time_twice = np.vecdot(velocity, apply(polygon.metric, velocity))[:, None] / t + damping * share / t**2
    hessians -= by_nodes_and_time[:, :, None] * (by_nodes_and_time / by_time_twice)[:, None, :]

    mean_square_length = polygon.lengths @ polygon.lengths / len(t)
    hessians += damping * share / mean_square_length * (difference.T / polygon.extents**2) @ difference
    return gradients, hessians


@cache
def _difference_and_mean(dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that take (z0, z1) to z1 - z0, and to the middle."""
    identity = np.eye(dim)
    return np.hstack([-identity, identity]), np.hstack([identity, identity]) / 2


def _against_sliding(polygon: Polygon) -> np.ndarray:
    """A stiffness for each inner node along the path, in which direction the action does not change."""
    squares = polygon.lengths**2
    tangents = (polygon.sides[1:] + polygon.sides[:-1]) / polygon.extents**2
    tangents /= (squares[1:] + squares[:-1])[:, None]
    share = polygon.action / len(squares)
    return 3 * share * tangents[:, :, None] * tangents[:, None, :]


def _held_on_walls(
    end: End, z: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, trust: float
) -> tuple[End, np.ndarray, np.ndarray]:
    """The last node's gradient and Hessian along its walls. A wall that pulls instead of pushing is released."""
    slopes = end.target.walls.slopes(z)
    active = end.active
    forces = least_squares(slopes[active].T, gradient)
    while forces.min() < 0 and len(active) > 1:
        active = [k for k in active if k != active[np.argmin(forces)]]
        forces = least_squares(slopes[active].T, gradient)
    normals = slopes[active] / norm(slopes[active])[:, None]
    penalty = 1e6 * np.abs(hessian).max() * normals.T @ normals
    curvature = end.target.walls.bends(z)[active].T @ forces
    return replace(end, active=active), gradient - forces @ slopes[active], hessian + penalty - trust * curvature


def _solve_block_tridiagonal(diagonal: np.ndarray, below: np.ndarray, right: np.ndarray) -> np.ndarray | None:
    """By Cholesky's method on the band; None if the matrix is not positive definite."""
    count, n = right.shape
    block_columns = np.zeros((count, 3 * n, n))
    block_columns[:, :n] = diagonal
    block_columns[:-1, n : 2 * n] = below
    # Row k of LAPACK's band holds the entries k places below the diagonal.
    columns = np.arange(n)[:, None]
    band = block_columns[:, columns + np.arange(2 * n), columns].reshape(-1, 2 * n).T
    _, solution, failure = dpbsv(band, right.ravel(), lower=True)
    return None if failure else solution.reshape(count, n)
