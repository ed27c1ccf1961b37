"""What this package asks of a model, and the model in coordinates that do not depend on the user's units."""

from functools import cached_property
from typing import Protocol

import numpy as np

from ldp.landscape.points import norm
from ldp.model.display import point_text


class Field(Protocol):
    """A vector field. Both functions take points with the variables along the last axis."""

    def drift(self, x: np.ndarray) -> np.ndarray: ...

    def jacobian(self, x: np.ndarray) -> np.ndarray: ...


class Model(Field, Protocol):
    """A noisy system and the stable state that it starts from, as `System` has them."""

    @property
    def attractor(self) -> np.ndarray: ...

    @property
    def bounds(self) -> np.ndarray: ...

    @property
    def scales(self) -> np.ndarray: ...

    @property
    def covariance(self) -> np.ndarray: ...

    @property
    def additive(self) -> bool: ...

    def diffusion(self, x: np.ndarray) -> np.ndarray: ...


class Scaled:
    """A model in the variables z = (x - attractor) / scales. Time and action keep their units."""

    def __init__(self, system: Model) -> None:
        self.system = system
        self.scales = system.scales
        self.dim = len(self.scales)
        self._square = np.outer(self.scales, self.scales)
        self._ratio = np.outer(1 / self.scales, self.scales)
        self.origin = np.zeros(self.dim)
        self.covariance = system.covariance / self._square
        self.bounds = self.scaled(system.bounds.T)
        """The lower bounds, then the upper."""
        self.linear = self.jacobian(self.origin)
        self.rates = np.linalg.eigvals(self.linear)
        self.slowest = float(-self.rates.real.max())
        self.stiffness = np.maximum(np.abs(np.diag(self.linear)), np.abs(self.rates).min())
        self.blink = 3e-3 / self.slowest if np.abs(self.rates.real).max() > 3e3 * self.slowest else 0.0
        """A time in which the fast modes of a very stiff system die out and the slow ones hardly move; else 0."""
        self.winding = float(np.abs(self.rates.imag / self.rates.real).max())
        """The angle through which trajectories turn about the attractor while they get e times closer."""

    def scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self.system.attractor) / self.scales

    def unscaled(self, z: np.ndarray) -> np.ndarray:
        return self.system.attractor + z * self.scales

    def text(self, z: np.ndarray) -> str:
        x = self.unscaled(z)
        return point_text(np.where(np.abs(x) > 2e-5 * norm(z) * self.scales, x, 0.0))

    def clip(self, z: np.ndarray) -> np.ndarray:
        """The nearest point within the bounds."""
        return np.minimum(np.maximum(z, self.bounds[0]), self.bounds[1])

    def excess(self, z: np.ndarray) -> np.ndarray:
        """How far each variable lies past its bounds."""
        return z - self.clip(z)

    def drift(self, z: np.ndarray) -> np.ndarray:
        return self.system.drift(self.unscaled(z)) / self.scales

    def jacobian(self, z: np.ndarray) -> np.ndarray:
        return self.system.jacobian(self.unscaled(z)) * self._ratio

    def diffusion(self, z: np.ndarray) -> np.ndarray:
        if self.system.additive:
            return np.broadcast_to(self._constant_diffusion, (*z.shape, self.dim))
        return self.system.diffusion(self.unscaled(z)) / self._square

    def is_defined(self, z: np.ndarray) -> np.ndarray:
        """Which points have a finite drift and noise."""
        return np.isfinite(self.drift(z)).all(axis=-1) & np.isfinite(self.diffusion(z)).all(axis=(-1, -2))

    @cached_property
    def _constant_diffusion(self) -> np.ndarray:
        return self.system.diffusion(self.system.attractor) / self._square

    @cached_property
    def frame(self) -> np.ndarray:
        """L with L L^T near the covariance at the attractor, but invertible even where that is not."""
        return np.linalg.cholesky(self.covariance + 1e-2 * np.eye(self.dim))
