"""The region where a network was trained, as its held-out points show it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ldp.quasipotential.thresholds import LEAVES_BOX

_NEIGHBOURS = 10


@dataclass(frozen=True)
class Coverage:
    box: np.ndarray
    points: np.ndarray

    def holds(self, x: np.ndarray) -> np.ndarray:
        """Which of x lie in the box, and as near to one of the points as those lie to their own neighbours."""
        z = self._scaled(x)
        inside = np.asarray((np.abs(z) <= 0.5 + LEAVES_BOX).all(axis=-1))
        if len(self.points) > _NEIGHBOURS:
            inside[inside.copy()] = self._tree.query(z[inside])[0] <= self._spacing
        return inside

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self.box.mean(axis=1)) / np.ptp(self.box, axis=1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._scaled(self.points))

    @cached_property
    def _spacing(self) -> float:
        distances = self._tree.query(self._tree.data, k=_NEIGHBOURS + 1)[0]
        return float(np.quantile(distances[:, 1:].mean(axis=1), 0.98))
