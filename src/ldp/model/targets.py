"""The set whose first entry ends a path."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy as sp

from ldp.landscape.attractors import settle
from ldp.model.conditions import Comparison, Condition
from ldp.model.display import point_text
from ldp.model.errors import ModelError, within
from ldp.model.expressions import parse_condition
from ldp.model.findings import Finding
from ldp.model.functions import cancelled
from ldp.model.halfspaces import Union
from ldp.model.irregularities import Irregularity, irregularities_of
from ldp.model.neighbourhood import neighbourhood
from ldp.model.options import as_text, validated
from ldp.model.spec import Guess
from ldp.model.symbolic import REWRITES
from ldp.model.system import System
from ldp.model.tracing.calls import traced
from ldp.model.tracing.checks import Probe
from ldp.model.tracing.keys import is_reference, loaded
from ldp.model.walls import filled, solved

Clauses = tuple[tuple[sp.Expr, ...], ...]


class Target:
    """Where paths end: a condition such as `x >= 0 or y <= -1`, `{"attractor": guess}`, or `"basin"`.

    A condition may also be a SymPy one, or a function such as `lambda x: (x[0] >= 0) | (x[1] <= -1)`.

    A path has ended if, for some clause, each of its `walls` g has g >= 0. The walls do not depend on how the
    condition is written, and they count in what can only be reached through the set, as behind a slab. `outline` is
    the set without that. The basin's edge has no walls.
    """

    kind: Literal["set", "attractor", "basin"]

    def __init__(self, system: System, to: str | Mapping[str, Any] | sp.Basic | Callable[..., Any]) -> None:
        to = to_setting(system, to)
        self.system = system
        self.centre: np.ndarray | None = None
        self._to = to
        if not isinstance(to, str):
            self.kind = "attractor"
            guess = validated(Guess, to).attractor
            with within("attractor"):
                self.centre = settle(system, system.point(guess))
                self._condition = Condition(((Comparison(neighbourhood(system, self.centre), strict=False),),))
        elif to.strip() == "basin":
            self.kind = "basin"
            self._condition = Condition(())
        else:
            self.kind = "set"
            met: list[sp.Expr] = []
            self._condition = parse_condition(to, system.scope.names, met)
            system.check_domain(cancelled(met, [*_distinct(self._condition.clauses), *system.equations.expressions]))
        self.written = _distinct(self._condition.clauses)
        self._given, clauses = self._solved() if self.kind == "set" else (self._condition.clauses,) * 2
        self.walls = _distinct(clauses)
        self.clauses = tuple(tuple(map(self.walls.index, clause)) for clause in clauses)
        self._check_starts()

    def _solved(self) -> tuple[Clauses, Clauses]:
        """The walls of the set, and those of the set with what lies behind it."""
        if not any(g.has(*self.system.x) for g in self.written):
            raise ModelError("the condition does not depend on any variable")
        union = solved(self.system, self._condition)
        return _walls_of(union), _walls_of(filled(self.system, union))

    def _check_starts(self) -> None:
        if self.kind == "basin":
            return
        for name, points in (("attractor", self.system.attractor[None]), ("start", self.system.starts)):
            if (inside := self.contains(points)).any():
                raise ModelError(
                    f"the {name} {point_text(points[inside][0])} already lies in the target, so there is nothing to "
                    "wait for; `to` is the set that paths enter, so the comparison may be the wrong way round"
                )

    @cached_property
    def level(self) -> sp.Expr:
        """One expression that is >= 0 exactly where paths have ended."""
        return _level([self.walls[k] for k in clause] for clause in self.clauses)

    @cached_property
    def outline(self) -> sp.Expr:
        """One expression that is >= 0 exactly in the set as it was given, for drawing."""
        return _level(self._given)

    @cached_property
    def heights(self) -> Callable[[np.ndarray], np.ndarray]:
        """The values of the walls at points, along the last axis."""
        return self.system.function(list(self.walls))

    def contains(self, x: np.ndarray) -> np.ndarray:
        """Whether a path that is at `x` has ended."""
        past = self.heights(x) >= 0
        return np.any([past[..., list(clause)].all(axis=-1) for clause in self.clauses], axis=0)

    @cached_property
    def irregularities(self) -> tuple[Irregularity, ...]:
        """The places where a wall could not be made plain, narrowest first."""
        return irregularities_of(self)

    def finding(self, resolution: float) -> Finding | None:
        """Why a method that sees nothing shorter than `resolution` cannot be trusted with this target, if so."""
        return next((found.finding for found in self.irregularities if found.width < resolution), None)

    def __str__(self) -> str:
        if self.centre is None:
            return " ".join(str(self._to).split())
        return f"the stable state at {point_text(self.centre)}"

    def __repr__(self) -> str:
        """The condition with its definitions written out, from which the same target is read again."""

        def text(comparison: Comparison) -> str:
            return f"{self.system.scope.text(comparison.g)} {'>' if comparison.strict else '>='} 0"

        return " or ".join(" and ".join(map(text, clause)) for clause in self._condition.comparisons) or "basin"


def to_setting(system: System, to: Any) -> Any:
    """Any accepted `to` as a study file would hold it: a condition in SymPy or a function becomes text."""
    if isinstance(to, Target):
        return to._to
    if isinstance(to, sp.Basic):
        return as_text(to)
    if isinstance(to, str) and is_reference(to):
        to = loaded(to, system.equations.folder)
    if callable(to):
        return traced(to, "to", Probe(system.scope, system.parameters, system.attractor))
    return to


def _walls_of(union: Union) -> Clauses:
    return tuple(tuple(half.wall for half in clause) for clause in union.clauses)


def _distinct(clauses: Clauses) -> tuple[sp.Expr, ...]:
    return tuple(dict.fromkeys(wall for clause in clauses for wall in clause))


def _level(clauses: Iterable[Iterable[sp.Expr]]) -> sp.Expr:
    return REWRITES[sp.Max](*(REWRITES[sp.Min](*clause) for clause in clauses))
