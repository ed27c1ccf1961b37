"""Sets as unions of intersections of half-spaces, kept free of parts that say nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations, product

import sympy as sp

from ldp.model.conditions import check_walls


@dataclass(frozen=True)
class HalfSpace:
    """Where `core` is at least `level`, or at most if `sense` is -1. `value` is the level at the present parameters."""

    core: sp.Expr
    sense: int
    level: sp.Expr
    value: float
    strict: bool

    @property
    def wall(self) -> sp.Expr:
        return self.sense * (self.core - self.level)

    def implies(self, other: "HalfSpace") -> bool:
        if (self.core, self.sense) != (other.core, other.sense):
            return False
        return (self.sense * self.value, self.strict) >= (other.sense * other.value, other.strict)

    def excludes(self, other: "HalfSpace") -> bool:
        overlap = self._overlap(other)
        return overlap is not None and (overlap < 0 or (overlap == 0 and (self.strict or other.strict)))

    def completes(self, other: "HalfSpace") -> bool:
        """Whether the two leave nothing out, but perhaps their common wall."""
        overlap = self._overlap(other)
        return overlap is not None and overlap >= 0

    def _overlap(self, other: "HalfSpace") -> float | None:
        facing = self.core == other.core and self.sense == -other.sense
        return self.sense * (other.value - self.value) if facing else None


Clause = tuple[HalfSpace, ...]


@dataclass(frozen=True)
class Union:
    """The points that lie in every half-space of some clause."""

    clauses: tuple[Clause, ...]

    @classmethod
    def of(cls, clauses: Iterable[Clause]) -> "Union":
        kept = [_tightest(clause) for clause in clauses if not _is_empty(clause)]
        kept = _widest(kept)
        check_walls(kept)
        while (widened := _one_seam_removed(kept)) is not None:
            kept = _widest(widened)
        return cls(tuple(kept))

    def __or__(self, other: "Union") -> "Union":
        return Union.of(self.clauses + other.clauses)

    def __and__(self, other: "Union") -> "Union":
        return Union.of(mine + theirs for mine, theirs in product(self.clauses, other.clauses))


EVERYWHERE = Union(((),))
NOWHERE = Union(())


def _is_empty(clause: Clause) -> bool:
    return any(first.excludes(second) for first, second in permutations(clause, 2))


def _tightest(clause: Clause) -> Clause:
    kept: list[HalfSpace] = []
    for half in clause:
        if not any(other.implies(half) for other in kept):
            kept = [*(other for other in kept if not half.implies(other)), half]
    return tuple(kept)


def _lies_in(inner: Clause, outer: Clause) -> bool:
    return all(any(mine.implies(theirs) for mine in inner) for theirs in outer)


def _widest(clauses: Iterable[Clause]) -> list[Clause]:
    kept: list[Clause] = []
    for clause in clauses:
        if not any(_lies_in(clause, other) for other in kept):
            kept = [*(other for other in kept if not _lies_in(other, clause)), clause]
    return kept


def _one_seam_removed(clauses: list[Clause]) -> list[Clause] | None:
    """`x >= 0 or (x <= 0 and y >= 1)` needs no `x <= 0`: a wall goes if another clause holds all that it cuts off."""
    for (i, clause), (_, other) in permutations(enumerate(clauses), 2):
        for mine, theirs in product(clause, other):
            if mine.completes(theirs):
                rest = tuple(half for half in clause if half != mine)
                if _lies_in(rest, tuple(half for half in other if half != theirs)):
                    return [*clauses[:i], rest, *clauses[i + 1 :]]
    return None
