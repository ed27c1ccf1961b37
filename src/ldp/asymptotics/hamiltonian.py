"""h(x, p) = b . p + p . a p / 2 and its derivatives, in units that do not depend on the user's."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import sympy as sp

from ldp.model.fixed_points import point_text
from ldp.model.symbolic import derivative, symbols
from ldp.model.system import System
from ldp.model.targets import Target


def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.sum(vectors**2, axis=-1))


class Hamiltonian:
    """The system in the variables z = (x - attractor) / scales, with momenta to match.

    Time and action keep their units, so at an action V both z and p are of order sqrt(V).
    """

    def __init__(self, system: System) -> None:
        self.system, self.dim, self.scales = system, system.dim, system.scales
        self._square, self._ratio = np.outer(self.scales, self.scales), np.outer(1 / self.scales, self.scales)
        p = symbols("momentum", self.dim)
        h_x = system.derivative(sp.Add(*(system.b * p), *((system.sigma.T @ p) ** 2 / 2)))
        self._h_x = system.function(h_x, extra=p)
        self._second = system.function([derivative(h_x, p).T, system.derivative(h_x)], extra=p)
        self._b1 = system.function(system.b1)
        self.origin = np.zeros(self.dim)
        self.covariance = system.covariance / self._square
        self.bounds = self.scaled(system.bounds.T)
        self.kinks = Surfaces(self, system.kinks)
        self.linear = self.jacobian(self.origin)
        self.rates = np.linalg.eigvals(self.linear)
        self.slowest = float(-self.rates.real.max())
        self.stiffness = np.maximum(np.abs(np.diag(self.linear)), np.abs(self.rates).min())
        self.blink = 3e-3 / self.slowest if np.abs(self.rates.real).max() > 3e3 * self.slowest else 0.0
        """A time in which the fast modes of a very stiff system die out and the slow ones hardly move; else 0."""
        self.winding = float(np.abs(self.rates.imag / self.rates.real).max())

    def scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self.system.attractor) / self.scales

    def unscaled(self, z: np.ndarray) -> np.ndarray:
        return self.system.attractor + z * self.scales

    def text(self, z: np.ndarray) -> str:
        x = self.unscaled(z)
        return point_text(np.where(np.abs(x) > 2e-5 * norm(z) * self.scales, x, 0.0))

    def excess(self, z: np.ndarray) -> np.ndarray:
        """How far each variable lies past its bounds."""
        return z - np.minimum(np.maximum(z, self.bounds[0]), self.bounds[1])

    def drift(self, z: np.ndarray) -> np.ndarray:
        return self.system.drift(self.unscaled(z)) / self.scales

    def jacobian(self, z: np.ndarray) -> np.ndarray:
        return self.system.jacobian(self.unscaled(z)) * self._ratio

    def diffusion(self, z: np.ndarray) -> np.ndarray:
        if self.system.additive:
            return np.broadcast_to(self._constant_diffusion, (*z.shape, self.dim))
        return self.system.diffusion(self.unscaled(z)) / self._square

    @cached_property
    def _constant_diffusion(self) -> np.ndarray:
        return self.system.diffusion(self.system.attractor) / self._square

    def b1(self, z: np.ndarray) -> np.ndarray:
        return self._b1(self.unscaled(z)) / self.scales

    def h_x(self, z: np.ndarray, p: np.ndarray) -> np.ndarray:
        return self._h_x(self.unscaled(z), p / self.scales) * self.scales

    def second(self, z: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """h_px and h_xx."""
        both = self._second(self.unscaled(z), p / self.scales)
        return both[..., 0, :, :] * self._ratio, both[..., 1, :, :] * self._square

    def field(self, y: np.ndarray) -> np.ndarray:
        """Hamilton's equations for y = (z, p)."""
        z, p = y[..., : self.dim], y[..., self.dim :]
        return np.concatenate([self.drift(z) + apply(self.diffusion(z), p), -self.h_x(z, p)], axis=-1)

    def power(self, z: np.ndarray, p: np.ndarray) -> np.ndarray:
        """p . a p / 2, the action spent per unit time."""
        return np.sum(p * apply(self.diffusion(z), p), axis=-1) / 2

    @cached_property
    def frame(self) -> np.ndarray:
        """L with L L^T near the covariance at the attractor, but invertible even where that is not."""
        return np.linalg.cholesky(self.covariance + 1e-2 * np.eye(self.dim))


class Surfaces:
    """Functions g_k of z whose zero sets matter: the target's walls, or the kinks of the drift."""

    def __init__(self, hamiltonian: Hamiltonian, expressions: Sequence[sp.Expr]) -> None:
        system = hamiltonian.system
        self.count, self._hamiltonian = len(expressions), hamiltonian
        self._gradients = system.derivative(list(expressions))
        self._values, self._slopes = system.function(list(expressions)), system.function(self._gradients)

    def values(self, z: np.ndarray) -> np.ndarray:
        return self._values(self._hamiltonian.unscaled(z))

    def slopes(self, z: np.ndarray) -> np.ndarray:
        slopes = self._slopes(self._hamiltonian.unscaled(z)).reshape(*z.shape[:-1], self.count, z.shape[-1])
        return slopes * self._hamiltonian.scales

    def bends(self, z: np.ndarray) -> np.ndarray:
        scales = self._hamiltonian.scales
        return self._bends(self._hamiltonian.unscaled(z)) * np.outer(scales, scales)

    @cached_property
    def _bends(self) -> Callable[..., np.ndarray]:
        system = self._hamiltonian.system
        return system.function(system.derivative(self._gradients))

    def distances(self, z: np.ndarray) -> np.ndarray:
        """Signed distances to the surfaces, to first order."""
        return self.values(z) / np.maximum(norm(self.slopes(z)), 1e-150)


class ScaledTarget:
    """The target in the variables z: an `or` of `and`s of walls. The basin's edge has none, and contains nothing."""

    def __init__(self, hamiltonian: Hamiltonian, target: Target) -> None:
        self.kind = target.kind
        self.centre = None if target.centre is None else hamiltonian.scaled(target.centre)
        self.walls = Surfaces(hamiltonian, target.walls)
        self.clauses = [list(clause) for clause in target.clauses]

    def depth(self, z: np.ndarray) -> np.ndarray:
        """Roughly how far inside `z` lies; negative outside."""
        distances = np.nan_to_num(self.walls.distances(z), nan=-np.inf)
        return np.max([distances[..., c].min(axis=-1) for c in self.clauses] + [np.full(z.shape[:-1], -np.inf)], axis=0)

    def project(self, z: np.ndarray, clause: list[int], active: list[int]) -> tuple[np.ndarray, list[int]] | None:
        """A point of the clause near `z` that lies on the `active` walls and on any that it had to cross."""
        for _ in range(60):
            values, slopes = self.walls.values(z), self.walls.slopes(z)
            if not (np.isfinite(values[clause]).all() and np.isfinite(slopes[clause]).all()):
                return None
            distances = values / np.maximum(norm(slopes), 1e-150)
            close = 1e-10 * norm(z)
            if (np.abs(distances[active]) <= close).all():
                worst = min(clause, key=lambda k: distances[k])
                if distances[worst] >= -close and active:
                    return z, active
                active = [*active[len(active) + 1 - len(z) :], worst] if len(active) >= len(z) else [*active, worst]
            z = z - np.linalg.lstsq(slopes[active], values[active])[0]
        return None
