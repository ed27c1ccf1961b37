"""The Hamilton-Jacobi residual, in a form that does not depend on the units of the variables, of time or of V."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ldp.model.system import System

FLOOR = 1e-2  # grad V and b count as zero below this fraction of their usual size


@dataclass(frozen=True)
class Frame:
    """Coordinates u, with x = attractor + axes u, in which V / level is |u|^2 / 2 near the attractor.

    `level` makes |u| about 1 over the region, and `speed` is the usual size of the drift there.
    """

    system: System
    axes: np.ndarray
    level: float
    speed: float

    @classmethod
    def of(cls, system: System, region: np.ndarray) -> "Frame":
        """The frame for the region that the given points fill."""
        shape = np.linalg.cholesky(system.covariance)
        level = float(np.mean(np.sum(np.linalg.solve(shape, (region - system.attractor).T) ** 2, axis=0)))
        axes = shape * level**0.5
        speed = float(np.median(np.linalg.norm(np.linalg.solve(axes, system.drift(region).T), axis=0)))
        return cls(system, axes, level, speed)

    def fields(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """u, b and a in this frame, with the points along the last axis."""
        inverse = np.linalg.inv(self.axes)
        a = inverse @ self.system.diffusion(x) @ inverse.T * (self.level / self.speed)
        return inverse @ (x - self.system.attractor).T, inverse @ self.system.drift(x).T / self.speed, a.T


def rms_residual(system: System, x: np.ndarray, gradient: np.ndarray) -> float:
    """The root-mean-square residual of a gradient at the points x, in their own frame."""
    frame = Frame.of(system, x)
    _, b, a = frame.fields(x)
    return float(np.sqrt(np.mean(residual((gradient @ frame.axes).T / frame.level, b, a)[0] ** 2)))


def residual(p: Any, b: Any, a: Any) -> tuple[Any, Any]:
    """p . (b + a p / 2) / (|p| |b|) and its derivative by p = grad V, for arrays or tensors with the points last.

    Dividing by |p| is what keeps V = 0, which also solves the equation, from attracting the training.
    """
    ap, pp = (a * p).sum(1), (p * p).sum(0) + FLOOR**2
    norm = (pp * ((b * b).sum(0) + FLOOR**2)) ** -0.5
    r = (p * (b + ap / 2)).sum(0) * norm
    return r, (b + ap) * norm - p * (r / pp)
