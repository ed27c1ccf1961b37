"""How many weights a network has, and how many points training holds at once. Planning may import this."""

from itertools import pairwise

BLOCK = 2048
"""Points that are worked on together: their activations stay in the processor's cache."""

POINTS_PER_UNIT = 6
"""The points of paths that a wide network is fitted to, for each of its units."""


def weight_count(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def first_points(weights: int) -> int:
    """The points on which Levenberg-Marquardt converges, before it sees the rest."""
    return max(1024, 3 * weights)


def path_count(dim: int, n_points: int) -> int:
    """The least-action paths that a wide network is fitted to. One variable has only two ways to go."""
    return 24 if dim == 1 else round(min(250 + 75 * dim, 800) * _effort(n_points) ** 2)


def unit_count(dim: int, n_points: int) -> int:
    """The units of a wide network."""
    return round(min(90 * dim**2, 220 * dim, 3000) * _effort(n_points))


def _effort(n_points: int) -> float:
    """1 for the usual thousand points, and within a range in which the fit is sound and fits in memory."""
    return min(max(n_points / 1000, 0.25), 9) ** 0.5
