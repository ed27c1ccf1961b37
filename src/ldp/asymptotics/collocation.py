"""Piecewise polynomials in time, and the implicit Runge-Kutta rules that they are built on."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre


class Rule:
    """Collocation at the `points` of [0, 1]."""

    def __init__(self, roots: np.ndarray) -> None:
        self.points = (roots + 1) / 2
        self.stages = len(roots)
        self.to_legendre = np.linalg.inv(legendre.legvander(roots, self.stages - 1))
        integrals = legendre.legint(self.to_legendre, lbnd=-1) / 2
        self.matrix = legendre.legval(roots, integrals).T
        self.weights = legendre.legval(1.0, integrals)

    def basis(self, parts: np.ndarray) -> np.ndarray:
        """Weights that interpolate the stage values at these parts of the step."""
        return legendre.legvander(2 * parts - 1, self.stages - 1) @ self.to_legendre


GAUSS = Rule(legendre.leggauss(6)[0])
"""Order 12 at the nodes. It is symmetric in time, as the modes that grow and decay along a path are."""

RADAU = Rule(legendre.legroots([0, 0, 0, 0, -1, 1]))
"""Order 9, and it damps stiff modes: for initial-value problems."""


@dataclass(frozen=True)
class PiecewisePolynomial:
    """y(t) by its values at the mesh `times` and at the Gauss points between them."""

    times: np.ndarray
    nodes: np.ndarray
    stages: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        return np.diff(self.times)

    def __call__(self, t: np.ndarray) -> np.ndarray:
        """Interpolates the stages alone: in a stiff problem they are more accurate than the nodes."""
        k = np.clip(np.searchsorted(self.times, t, side="right") - 1, 0, len(self.stages) - 1)
        return (GAUSS.basis((t - self.times[k]) / self.steps[k])[..., None, :] @ self.stages[k])[..., 0, :]

    def roughness(self) -> np.ndarray:
        """The highest Legendre coefficient of each component on each step, which goes as the step to the fifth."""
        return np.abs(GAUSS.to_legendre[-1] @ self.stages)


def stage_times(times: np.ndarray) -> np.ndarray:
    return times[:-1, None] + np.diff(times)[:, None] * GAUSS.points
