"""The bias of the time step, and its part in a sampler's error."""

import math
from dataclasses import dataclass

from ldp.sampling.thresholds import MOST_BIAS


@dataclass(frozen=True)
class Bias:
    """The relative bias of tau as two steps show it, and the standard error of that."""

    value: float
    error: float

    @property
    def size(self) -> float:
        """What the printed error allows for: a bias too small to be seen may be as large as its standard error."""
        return max(abs(self.value), self.error)

    def with_error(self, standard_error: float) -> float:
        """The whole relative error of tau."""
        return math.hypot(standard_error, self.size)

    def is_too_large(self, rel_error: float) -> bool:
        return not self.size <= MOST_BIAS * rel_error


UNKNOWN = Bias(math.nan, math.nan)
