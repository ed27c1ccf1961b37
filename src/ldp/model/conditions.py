"""Comparisons joined by `and` and `or`, and the choice between two values that `where` makes by them."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import sympy as sp

from ldp.model.errors import ModelError
from ldp.model.symbolic import Maximum, heaviside

MAX_WALLS = 256

_SAFE_ARGUMENTS = {
    **dict.fromkeys((sp.log, sp.asin, sp.acos, sp.atanh, sp.exp, sp.sinh, sp.cosh), sp.S.Half),
    sp.acosh: sp.Integer(2),
}


class Comparison(NamedTuple):
    """g > 0, or g = 0 too unless `strict`. The two differ where g is zero all over a region, as max(x, 0) is."""

    g: sp.Expr
    strict: bool


def check_walls(clauses: Iterable[Sized]) -> None:
    if sum(map(len, clauses)) > MAX_WALLS:
        raise ModelError(f"the condition is too large: the limit is {MAX_WALLS} comparisons, multiplied out")


@dataclass(frozen=True)
class Condition:
    """A union of intersections: it holds where every comparison of some clause does."""

    comparisons: tuple[tuple[Comparison, ...], ...]

    def __post_init__(self) -> None:
        check_walls(self.comparisons)

    @property
    def clauses(self) -> tuple[tuple[sp.Expr, ...], ...]:
        return tuple(tuple(comparison.g for comparison in clause) for clause in self.comparisons)

    @property
    def indicator(self) -> sp.Expr:
        """1 where the condition holds and 0 elsewhere, on its walls too."""
        clauses = [sp.Mul(*(heaviside(g, int(not strict)) for g, strict in clause)) for clause in self.comparisons]
        return 1 - sp.Mul(*(1 - clause for clause in clauses))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.comparisons + other.comparisons)

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(tuple(mine + theirs for mine, theirs in product(self.comparisons, other.comparisons)))


def where(condition: Condition, value: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    """`value` where the condition holds. Neither value need be defined where it is not chosen."""
    chosen = condition.indicator
    if len(condition.comparisons) == len(condition.comparisons[0]) == 1 and not chosen.is_number:
        g = condition.comparisons[0][0].g
        slope = _ratio(value - otherwise, g)
        if slope is not None:
            return otherwise + slope * Maximum(g, sp.S.Zero)
    return chosen * _guarded(value, chosen) + (1 - chosen) * _guarded(otherwise, 1 - chosen)


def _ratio(u: sp.Expr, v: sp.Expr) -> sp.Expr | None:
    """u/v, if that is plainly a number."""
    u_size, u_rest = u.as_content_primitive()
    v_size, v_rest = v.as_content_primitive()
    return next((sign * u_size / v_size for sign in (1, -1) if u_rest == sign * v_rest), None)


def _guarded(value: sp.Expr, chosen: sp.Expr) -> sp.Expr:
    """`value` with a harmless argument for each root, divisor and the like where it is not chosen: 0 * NaN is NaN."""
    if chosen.is_number or not value.free_symbols or value.is_Symbol:
        return value
    first, *others = (_guarded(part, chosen) for part in value.args)
    if value.is_Pow:
        harmless = value.base.is_positive or (value.exp.is_Integer and value.exp > 0)
    else:
        harmless = value.func not in _SAFE_ARGUMENTS or (value.func is sp.exp and value.args[0].is_nonpositive)
    if not harmless:
        first = chosen * first + (1 - chosen) * _SAFE_ARGUMENTS.get(value.func, sp.S.One)
    return value.func(first, *others)
