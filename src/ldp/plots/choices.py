"""Picking the exit and the eps that a figure shows."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from ldp.model.errors import suggestion
from ldp.plots.canvas import Drawn, NothingToDraw

Exit = TypeVar("Exit")

_PRINTED_DIGITS = 5e-3
"""An eps that was copied from a figure, with its three digits, still finds its run."""


def closest(eps: float, levels: Collection[float], method: str) -> float:
    """The one of `levels` that is meant by `eps`."""
    level = min(levels, key=lambda level: abs(level - eps))
    if not math.isclose(level, eps, rel_tol=_PRINTED_DIGITS):
        known = ", ".join(f"{level:g}" for level in sorted(levels))
        raise NothingToDraw(f"`{method}` has nothing to show at eps = {eps:g}; it has at {known}")
    return level


def for_exit(name: str | None, exits: Mapping[str, Exit], draw: Callable[[Exit], Drawn]) -> Drawn:
    """Draw the exit of that name, or else the first one that has something to show."""
    if name is not None:
        if name not in exits:
            raise NothingToDraw(f"there is no exit '{name}'; {suggestion(str(name), exits)}")
        return draw(exits[name])
    reasons = []
    for given in exits.values():
        try:
            return draw(given)
        except NothingToDraw as reason:
            reasons.append(str(reason))
    raise NothingToDraw(reasons[0] if reasons else "the system has no exit at these values of its parameters")
