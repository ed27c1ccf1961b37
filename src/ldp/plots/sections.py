"""A plane through the attractor, in which a landscape of two or more variables is shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ldp.model.errors import suggestion
from ldp.model.system import System
from ldp.plots import labels

Directions = Sequence[str | ArrayLike]
"""Two directions, each the name of a variable or a vector."""

_SOFT_MODES = 1e-3
"""Where the paths are straight, the second direction is that of the widest fluctuations. They get this weight."""
_NAMED_TERMS = 3
_LEAST_TERM = 0.02


@dataclass(frozen=True)
class Section:
    """The points attractor + (c - origin) @ directions, for coordinates c. Along a variable, c is its value."""

    system: System
    directions: np.ndarray

    @classmethod
    def along(cls, system: System, given: Directions) -> "Section":
        if isinstance(given, str) or len(given) != 2:
            raise ValueError(f"`plane` needs two directions, such as {tuple(system.variables[:2])} or two vectors")
        directions = np.array([_direction(system, each) for each in given])
        if np.linalg.matrix_rank(directions / system.scales) < 2:
            raise ValueError("the two directions of `plane` must differ")
        return cls(system, directions / np.linalg.norm(directions, axis=1, keepdims=True))

    @classmethod
    def holding(cls, system: System, points: np.ndarray) -> "Section":
        """The plane that `points` are nearest to, with each variable in units of its fluctuations."""
        if system.dim == 2:
            return cls.along(system, system.variables)
        offsets = (points - system.attractor) / system.scales
        moments = offsets.T @ offsets
        covariance = system.covariance / np.outer(system.scales, system.scales)
        spread = moments / (np.trace(moments) or 1) + _SOFT_MODES * covariance / (np.trace(covariance) or 1)
        widest = np.linalg.eigh(spread)[1].T[::-1][:2] * system.scales
        return cls.along(system, [vector * np.sign(vector[np.abs(vector).argmax()]) for vector in widest])

    @property
    def origin(self) -> np.ndarray:
        return np.where(self._are_variables, self.directions @ self.system.attractor, 0.0)

    @property
    def _are_variables(self) -> np.ndarray:
        return self.directions.max(axis=1) > 1 - 1e-12

    @property
    def scales(self) -> np.ndarray:
        """The size of each coordinate's excursions at V near 1."""
        return 1 / np.linalg.norm(self.directions / self.system.scales, axis=1)

    def coordinates(self, x: np.ndarray) -> np.ndarray:
        """Those of the nearest points of the plane."""
        scales = self.system.scales
        return self.origin + (x - self.system.attractor) / scales @ np.linalg.pinv(self.directions / scales)

    def points(self, coordinates: np.ndarray) -> np.ndarray:
        return self.system.attractor + (coordinates - self.origin) @ self.directions

    def label(self, axis: int) -> str:
        """A variable's own, or the leading terms of the direction."""
        system = self.system
        direction = self.directions[axis]
        if self._are_variables[axis]:
            return labels.axis(system, system.variables[direction.argmax()])
        order = [i for i in np.argsort(-np.abs(direction), kind="stable") if abs(direction[i]) >= _LEAST_TERM]
        text = ""
        for i in order[:_NAMED_TERMS]:
            sign = " \N{MINUS SIGN} " if direction[i] < 0 else " + "
            text += f"{sign}{abs(direction[i]):.2f} {labels.grouped(labels.name(system, system.variables[i]))}"
        rest = " + …" if len(order) > _NAMED_TERMS else ""
        units = {labels.unit(system, name) for name in system.variables}
        return labels.with_unit(f"along {text.removeprefix(' +').strip()}{rest}", "" if len(units) > 1 else units.pop())


def _direction(system: System, given: str | ArrayLike) -> np.ndarray:
    if isinstance(given, str):
        if given not in system.variables:
            raise ValueError(f"`plane`: '{given}' is no variable; {suggestion(given, system.variables)}")
        return np.eye(system.dim)[system.variables.index(given)]
    vector = np.asarray(given, dtype=float)
    if vector.shape != (system.dim,) or not np.isfinite(vector).all():
        raise ValueError(f"`plane`: a direction is the name of a variable, or {system.dim} finite numbers")
    return vector
