"""Paths as splines in time, on one mesh that a whole batch shares."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

DEGREE = 5
_GROWTH = 1.6  # of each element over its neighbour, in a graded stretch


class Mesh:
    """B-splines on the `breaks`, with a Gauss rule. Coefficients are (path, spline, variable)."""

    def __init__(self, breaks: np.ndarray) -> None:
        self.breaks = breaks
        self.knots = np.pad(breaks, DEGREE, mode="edge")
        self.size = len(self.knots) - DEGREE - 1
        places, weights = np.polynomial.legendre.leggauss(DEGREE)
        halves = np.diff(breaks)[:, None] / 2
        self.times = (breaks[:-1, None] + halves * (1 + places)).ravel()
        self.weights = (halves * weights).ravel()
        self.splines = BSpline(self.knots, np.eye(self.size), DEGREE)
        self.values = self.splines(self.times)
        self.slopes = self.splines(self.times, 1)

    @classmethod
    def graded(cls, duration: float, shortest: float, longest: float) -> "Mesh":
        """From -`duration` to 0, with elements that shrink towards 0, where fast modes make a boundary layer."""
        steps = [min(shortest, longest)]
        while sum(steps) < duration:
            steps.append(min(_GROWTH * steps[-1], longest))
        return cls(-np.cumsum([0, *steps])[::-1])

    def through(self, points: np.ndarray) -> np.ndarray:
        """The coefficients of the splines nearest to paths given at the Gauss `times`."""
        return self._fitting @ points

    def smoothed(self, momenta: np.ndarray) -> np.ndarray:
        """The part of values at the Gauss `times` that the slopes of splines span. Only that part is determined."""
        return self.slopes @ (self._slope_fitting @ momenta)

    @cached_property
    def _fitting(self) -> np.ndarray:
        return self._least_squares(self.values)

    @cached_property
    def _slope_fitting(self) -> np.ndarray:
        return self._least_squares(self.slopes)

    def _least_squares(self, basis: np.ndarray) -> np.ndarray:
        root = np.sqrt(self.weights)
        return np.linalg.pinv(basis * root[:, None], rtol=1e-11) * root

    def products(self, lower: np.ndarray, upper: np.ndarray) -> sparse.csr_array:
        """The rule for the integrals of lower[k + d] * upper[k] * f, as a matrix from f to (k, d), for d <= DEGREE."""
        shifted = np.lib.stride_tricks.sliding_window_view(np.pad(lower, ((0, 0), (0, DEGREE))), DEGREE + 1, axis=1)
        table = self.weights[:, None, None] * shifted * upper[:, :, None]
        return sparse.csr_array(table.reshape(len(self.times), -1).T)
