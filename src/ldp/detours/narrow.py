"""The narrow features of the model, which rays, trajectories and polygons would step over."""

import numpy as np

from ldp.asymptotics.hamiltonian import Hamiltonian
from ldp.landscape.points import norm
from ldp.model.crossings import resolved_positions
from ldp.model.features import narrow_sheets
from ldp.model.scanning import at
from ldp.model.sheets import Sheet

_MOST_SHEETS = 12
_RESOLVED = 0.05
"""Trajectories and polygons resolve by themselves a feature wider than this part of its distance, or of the reach."""


class Narrows:
    """The features that are narrower than the distance `reach`. Ripples without end are left to the rays."""

    def __init__(self, ham: Hamiltonian, reach: float) -> None:
        self.ham = ham
        located = [pair for pair in narrow_sheets(ham.system, reach * ham.scales) if np.isfinite(pair[0].extent)]
        self.sheets = sorted(located, key=lambda pair: self._width(*pair))[:_MOST_SHEETS]
        self._fine = [
            sheet
            for sheet, points in self.sheets
            if self._width(sheet, points) < _RESOLVED * max(reach, float(norm(ham.scaled(points[0]))))
        ]

    def _width(self, sheet: Sheet, points: np.ndarray) -> float:
        """In scaled variables."""
        return float(1 / np.nan_to_num(norm(sheet.slopes(points) * self.ham.scales)).max())

    def holds(self, z: np.ndarray) -> bool:
        """Whether `z` lies in a feature that trajectories and polygons would not resolve."""
        return any(np.abs(sheet.offsets(self.ham.unscaled(z))).max() < sheet.extent for sheet in self._fine)

    def probes(self) -> np.ndarray:
        """Points in each feature and on its flanks, from which the flow falls into any well that it makes."""
        found = [np.empty((0, self.ham.dim))]
        for sheet, points in self.sheets:
            seeds = points[[0, -1]]
            found += [seeds, *(sheet.project(seeds[:1], level) for level in (1.0, -1.0))]
        z = self.ham.scaled(np.vstack(found))
        z = z[np.isfinite(z).all(axis=1)]
        return np.unique(self.ham.clip(z).round(12), axis=0)

    def positions(self, nodes: np.ndarray) -> np.ndarray:
        """Each node's index, and the fractional ones that resolve the features between them."""
        if not self._fine or len(nodes) < 2:
            return np.arange(float(len(nodes)))
        return resolved_positions(self.ham.system, self.ham.unscaled(nodes))

    def resolved(self, nodes: np.ndarray) -> np.ndarray:
        positions = self.positions(nodes)
        return nodes if len(positions) == len(nodes) else at(nodes, positions)

    def up_to_obstacle(self, trajectory: np.ndarray) -> np.ndarray | None:
        """A trajectory as far as the first point where the drift opposes it, if its solver has stepped over one."""
        positions = self.positions(trajectory)
        added = positions[positions % 1 > 0]
        if not len(added):
            return None
        points = at(trajectory, added)
        sides = np.diff(trajectory, axis=0)[added.astype(int)]
        usual = np.vecdot(self.ham.drift(trajectory[added.astype(int)]), sides)
        opposed = (np.vecdot(self.ham.drift(points), sides) < 0) & (usual > 0)
        if not opposed.any():
            return None
        first = np.argmax(opposed)
        return np.vstack([trajectory[: int(added[first]) + 1], points[first]])
