"""Many solutions of one differential equation, stepped together."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from ldp.landscape.fields import Scaled
from ldp.landscape.flow import steps

MOST_STEPS = 4000
_HOME = 0.05  # where V is at most 1/400 of the level


def step_together(
    velocity: Callable[[np.ndarray], np.ndarray], starts: np.ndarray, tolerance: float, sizes: np.ndarray
) -> Iterator[Any]:
    """The solver after each step, until it fails or has made `MOST_STEPS`. A point rests where `velocity` is NaN."""

    def flat_velocity(_: float, flat: np.ndarray) -> np.ndarray:
        found = velocity(flat.reshape(starts.shape)).ravel()
        return np.where(np.isfinite(found), found, 0)

    band = starts.shape[1] - 1
    floor = np.tile(tolerance * sizes, len(starts))
    stepping = steps(flat_velocity, starts.ravel(), np.inf, rtol=tolerance, atol=floor, lband=band, uband=band)
    for solver in islice(stepping, MOST_STEPS):
        if solver.status != "running" or not np.isfinite(solver.y).all():
            return
        yield solver


def flows_home(field: Scaled, z: np.ndarray, level: float) -> np.ndarray:
    """Which of the points the noiseless flow soon carries to where V is a small part of `level`."""
    whiten = np.linalg.inv(field.frame).T / np.sqrt(2 * level)
    z = z.copy()
    far = 4 * np.linalg.norm(z @ whiten, axis=1).max(initial=1)

    def velocity(y: np.ndarray) -> np.ndarray:
        """Points that run away come smoothly to rest."""
        return field.drift(y) * np.maximum(1 - np.sum((y @ whiten) ** 2, axis=1, keepdims=True) / far**2, 0)

    sizes = 0.1 / np.linalg.norm(whiten, axis=1)
    for _ in range(5):
        going = np.isfinite(z).all(axis=1) & (np.linalg.norm(z @ whiten, axis=1) >= _HOME)
        if not going.any():
            break
        for solver in step_together(velocity, z[going], 1e-3, sizes):
            z[going] = solver.y.reshape(-1, field.dim)
            if solver.t > 4 / field.slowest:
                break
    return np.linalg.norm(z @ whiten, axis=1) < _HOME
