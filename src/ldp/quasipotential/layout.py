"""How many weights a network has, and how many points training holds at once. Planning may import this."""

from itertools import pairwise

BLOCK = 2048
"""Points that are worked on together: their activations stay in the processor's cache."""


def weight_count(widths: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def first_points(weights: int) -> int:
    """The points on which Levenberg-Marquardt converges, before it sees the rest."""
    return max(1024, 3 * weights)
