"""The region where a network was trained, as points that fill it show it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ldp.quasipotential.thresholds import LEAVES_BOX

_NEIGHBOURS = 10
_LEAST_SPACING = 0.04  # in box widths; points along paths lie closer to each other than the paths do


@dataclass(frozen=True)
class Coverage:
    box: np.ndarray
    points: np.ndarray

    @classmethod
    def of(cls, network: xr.Dataset) -> "Coverage":
        return cls(network["box"].values, network["support" if "support" in network else "held_out"].values)

    def holds(self, x: np.ndarray) -> np.ndarray:
        """Which of x lie in the box, and as near to one of the points as those lie to their own neighbours."""
        z = self._scaled(x)
        inside = np.asarray((np.abs(z) <= 0.5 + LEAVES_BOX).all(axis=-1))
        if len(self.points) > _NEIGHBOURS:
            inside[inside.copy()] = self.gaps(x[inside]) <= max(self._spacing, _LEAST_SPACING)
        return inside

    def gaps(self, x: np.ndarray) -> np.ndarray:
        """To the nearest of the points, in box widths."""
        return self._tree.query(self._scaled(x))[0]

    def nearest(self, x: np.ndarray) -> np.ndarray:
        return self.points[self._tree.query(self._scaled(x))[1]]

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return (x - self.box.mean(axis=1)) / np.ptp(self.box, axis=1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._scaled(self.points))

    @cached_property
    def _spacing(self) -> float:
        distances = self._tree.query(self._tree.data, k=_NEIGHBOURS + 1)[0]
        # In many variables every point is about equally far from all others, and a new one may be a little farther.
        slack = 1 if len(self.box) < 3 else 2
        return slack * float(np.quantile(distances[:, 1:].mean(axis=1), 0.98))
