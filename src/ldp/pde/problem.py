"""A two-dimensional exit problem as numerical functions, in the linear coordinates z in which it is meshed."""

from functools import lru_cache

import numpy as np
from scipy.linalg import eigh

from ldp.model.crossings import model_phases
from ldp.model.scanning import phases
from ldp.model.sheets import Sheet, sheets_of
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.pde import edges
from ldp.pde.bands import Band, needle_of, normal_of
from ldp.pde.results import clause_at

CORRELATED = 0.8
NARROW = 0.2
"""A straight band is made a line of the grid if its width is below this fraction of the spread at the attractor."""


@lru_cache(maxsize=16)
def _sheets(target: Target) -> list[Sheet]:
    """Those of the equations and of the walls."""
    system = target.system
    watched = dict.fromkeys(model_phases(system) + phases(target.walls, frozenset(system.x)))
    return sheets_of(system, watched) + needle_of(target)


def _uncorrelated(system: System, limited: np.ndarray) -> np.ndarray:
    """A frame that undoes a strong correlation at the attractor, but keeps a `limited` variable."""
    covariance = system.covariance
    if limited.all() or abs(covariance[0, 1]) < CORRELATED * system.scales.prod():
        return np.eye(2)
    if limited.any():
        return np.eye(2) - np.outer(~limited, limited) * covariance / np.diag(covariance)
    units = np.outer(system.scales, system.scales)
    return eigh(system.diffusion(system.attractor) / units, covariance / units)[1].T / system.scales


def _frame(system: System, limits: np.ndarray, sheets: list[Sheet], eps: float) -> np.ndarray:
    """The matrix of z = frame x. One z runs across the narrowest straight band, where the limits allow it."""
    limited = np.isfinite(limits).any(axis=1)
    frame = _uncorrelated(system, limited)
    normals = [normal for normal in map(normal_of, sheets) if normal is not None]
    spreads = [np.sqrt(eps * normal @ system.covariance @ normal) for normal in normals]
    if limited.all() or max(spreads, default=0) < 1 / NARROW:
        return frame
    normal = normals[int(np.argmax(spreads))]
    parts = np.linalg.solve(frame.T, normal)
    sizes = np.abs(parts) * np.sqrt(np.diag(frame @ system.covariance @ frame.T))
    replaced = np.argmax(sizes * ~limited)
    if sizes[replaced] > 1e-9 * sizes.max() and not limited[replaced]:
        frame[replaced] = normal / parts[replaced]
    return frame


class Problem:
    """`heights` gives the target's walls and then the drift's kinks. Every point and coefficient is in z.

    Only the numbers are changed to z, so that the compiled functions serve every frame, eps and parameter value.
    """

    def __init__(self, system: System, target: Target, eps: float) -> None:
        self.system = system
        self.target = target
        self.eps = eps
        self.clauses = target.clauses
        self.limits = edges.limits_of(system)
        self.traps = edges.traps_of(target, eps, self.limits)
        self.dead_corners = edges.dead_corners(target, eps, self.limits)

        local = [sheet for sheet in _sheets(target) if np.isfinite(sheet.extent)]
        self.frame = _frame(system, self.limits, local, eps)
        self.inverse = np.linalg.inv(self.frame)
        self.attractor = self.frame @ system.attractor
        self.starts = system.starts @ self.frame.T
        self.scales = np.sqrt(np.diag(self.frame @ system.covariance @ self.frame.T))
        self.bands = [Band(sheet, self.inverse) for sheet in local]
        ripples = [Band(sheet, self.inverse) for sheet in _sheets(target) if np.isinf(sheet.extent)]
        self.ripples = sorted(ripples, key=lambda band: -np.abs(band.slopes(self.attractor) * self.scales).max())[:1]
        """The finest, if any. Ripples fill every cell, so no mesh misses them."""

        curves = [*target.walls, *system.kinks]
        self.wall_count = len(target.walls)
        self.curve_count = len(curves)
        self._level = system.function(target.level)
        self._heights = system.function(curves)
        self._slopes = system.function(system.derivative(curves))
        slopes = system.derivative(system.a)
        self.correction = system.b1 - (slopes[:, 0, 0] + slopes[:, 1, 1]) / 2
        """v is the drift plus eps times this."""
        self._correction = system.function(self.correction)

    def is_dead_end(self, well: np.ndarray) -> bool:
        return edges.is_dead_end(self.target, self.limits, self.inverse @ well)

    def is_still_across(self, z: np.ndarray) -> bool:
        return edges.is_still_across(self.system, self.eps, self.inverse @ z)

    def clause_at(self, z: np.ndarray) -> np.ndarray:
        return clause_at(self.target, z @ self.inverse.T)

    def level(self, z: np.ndarray) -> np.ndarray:
        return self._level(z @ self.inverse.T)

    def heights(self, z: np.ndarray) -> np.ndarray:
        return self._heights(z @ self.inverse.T)

    def slopes(self, z: np.ndarray) -> np.ndarray:
        return self._slopes(z @ self.inverse.T) @ self.inverse

    def drift(self, z: np.ndarray) -> np.ndarray:
        return self.system.drift(z @ self.inverse.T) @ self.frame.T

    def diffusion(self, z: np.ndarray) -> np.ndarray:
        """The entries 00, 01 and 11 of a, along the first axis."""
        x = self.system.attractor if self.system.additive else z @ self.inverse.T
        first, second = np.tensordot(self.frame, np.moveaxis(self.system.noise(x), (-2, -1), (0, 1)), 1)
        entries = sum(first**2), sum(first * second), sum(second**2)
        return np.array([np.broadcast_to(entry, z.shape[:-1]) for entry in entries])

    def coefficients(self, z: np.ndarray) -> np.ndarray:
        """D00, D01, D11, v0 and v1 of the generator div(D grad u) + v . grad u, along the first axis."""
        x = z @ self.inverse.T
        velocity = (self.system.drift(x) + self.eps * self._correction(x)) @ self.frame.T
        return np.concatenate([self.eps / 2 * self.diffusion(z), np.moveaxis(velocity, -1, 0)])
