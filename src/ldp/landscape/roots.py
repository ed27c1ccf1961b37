"""Newton's method: from one guess to rounding error, or from many guesses at once."""

import numpy as np

from ldp.landscape.fields import Field, Scaled
from ldp.landscape.points import norm
from ldp.model.arrays import matvec

_BATCH_ENTRIES = 4_000_000
"""Guesses are taken in batches whose Jacobians hold at most this many numbers."""


def newton_step(field: Field, x: np.ndarray) -> np.ndarray:
    """The full Newton step from `x`; NaN where there is none."""
    try:
        return -np.linalg.solve(field.jacobian(x), field.drift(x))
    except np.linalg.LinAlgError:
        return np.full_like(x, np.nan)


def newton(field: Field, guess: np.ndarray) -> np.ndarray | None:
    """The simple fixed point, stable or not, that Newton's method reaches from `guess`, to rounding error."""
    x = np.array(guess, dtype=float)
    size = np.abs(x).max()
    last = np.inf
    for _ in range(40):
        step = newton_step(field, x)
        length = np.abs(step).max()
        if not np.isfinite(length):
            return None
        size = max(size, np.abs(x).max())
        if length <= 1e-15 * size:
            return x + step
        if last <= length <= max(1e-10 * size, 1e-14) and bend(field, x, field, x + step) < 1e-6:
            return x  # steps that no longer shrink where the drift is linear are its rounding error
        for _ in range(20):
            if np.isfinite(field.drift(x + step)).all():
                break
            step /= 2
        x = x + step
        last = length
    return None


def bend(field: Field, x: np.ndarray, other: Field, y: np.ndarray) -> float:
    """How far the Jacobian of `other` at `y` is from that of `field` at `x`, as a fraction free of units."""
    change = np.linalg.solve(field.jacobian(x), other.jacobian(y)) - np.eye(len(x))
    return float(np.abs(np.linalg.eigvals(change)).max()) if np.isfinite(change).all() else np.inf


def roots(field: Scaled, guesses: np.ndarray) -> np.ndarray:
    """The zeros other than the attractor that the rows of `guesses` lead to, with repeats.

    Steps are limited, so that each guess finds a zero near it.
    """
    batch = max(_BATCH_ENTRIES // field.dim**2, 1)
    found = [guesses[:0]]
    with np.errstate(all="ignore"):
        for first in range(0, len(guesses), batch):
            found += _roots(field, guesses[first : first + batch])
    return np.vstack(found)


def _roots(field: Scaled, z: np.ndarray) -> list[np.ndarray]:
    found = []
    size = norm(z)
    last_step = np.zeros_like(z)
    identity = np.eye(field.dim)
    for iteration in range(70):
        b = field.drift(z)
        jacobian = field.jacobian(z)
        defined = np.isfinite(b).all(axis=1) & np.isfinite(jacobian).all(axis=(1, 2))
        jacobian[~defined] = identity
        step = -solve_each(jacobian - 1e-10 * field.slowest * identity, b)
        length = norm(step)
        radius = norm(z)
        done = defined & (length < (1e-13 if iteration < 69 else 1e-5) * radius)
        found.append(z[done])

        # A guess that has left the drift's domain takes back half of its last step.
        step *= np.minimum(1, 0.4 * np.maximum(radius, size) / length)[:, None]
        last_step = np.where(defined[:, None], step, last_step / 2)
        z = np.where(defined[:, None], z + step, z - last_step)

        radius = norm(z)
        going = ~done & (radius > 1e-3 * size) & (radius < 1e3 * size)
        if iteration >= 30:
            going &= length < 1e-2 * radius
        if not going.any():
            break
        z, size, last_step = z[going], size[going], last_step[going]
    return found


def solve_each(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """One linear system for each row of `vectors`; by least squares if any of them is singular."""
    try:
        return np.linalg.solve(matrices, vectors[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return matvec(np.linalg.pinv(matrices), vectors)
