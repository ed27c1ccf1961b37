"""The set whose first entry ends a path."""

import operator
from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import sympy as sp

from ldp.model.errors import ModelError, within
from ldp.model.expressions import Condition, parse_condition
from ldp.model.fixed_points import point_text, settle
from ldp.model.options import validated
from ldp.model.spec import Guess
from ldp.model.symbolic import REWRITES, Maximum
from ldp.model.system import System, lyapunov


class Target:
    """Where paths end: a condition such as `x >= 0 or y <= -1`, `{"attractor": guess}`, or `"basin"`.

    A point is inside if, for some clause, each of its `walls` g has g >= 0. The basin's edge has no walls.
    """

    kind: Literal["set", "attractor", "basin"]

    def __init__(self, system: System, to: str | Mapping[str, Any]) -> None:
        self.system = system
        self.centre: np.ndarray | None = None
        if not isinstance(to, str):
            guess = validated(Guess, to).attractor
            with within("attractor"):
                self.kind, self.centre = "attractor", settle(system, system.point(guess))
                condition = Condition(((_neighbourhood(system, self.centre),),))
        elif to.strip() == "basin":
            self.kind, condition = "basin", Condition(())
        else:
            given = parse_condition(to, system.scope.names)
            clauses = (reduce(operator.and_, map(_smooth_walls, clause)) for clause in given.clauses)
            self.kind, condition = "set", reduce(operator.or_, clauses)
        self.walls = tuple(dict.fromkeys(wall for clause in condition.clauses for wall in clause))
        self.clauses = tuple(tuple(map(self.walls.index, clause)) for clause in condition.clauses)
        self.written = self.walls
        self._to = to
        self._check()

    def _check(self) -> None:
        system = self.system
        if self.kind == "basin":
            return
        if not any(wall.has(*system.x) for wall in self.walls):
            raise ModelError("the condition does not depend on any variable")
        for name, points in (("attractor", system.attractor[None]), ("start", system.starts)):
            if (inside := self.contains(points)).any():
                raise ModelError(
                    f"the {name} {point_text(points[inside][0])} already lies in the target, so there is nothing to "
                    "wait for; `to` is the set that paths enter, so the comparison may be the wrong way round"
                )

    @cached_property
    def level(self) -> sp.Expr:
        """One expression that is >= 0 exactly inside."""
        return REWRITES[sp.Max](*(REWRITES[sp.Min](*(self.walls[k] for k in clause)) for clause in self.clauses))

    @cached_property
    def _heights(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.system.function(list(self.walls))

    def contains(self, x: np.ndarray) -> np.ndarray:
        past = self._heights(x) >= 0
        return np.any([past[..., clause].all(axis=-1) for clause in self.clauses], axis=0)

    def __str__(self) -> str:
        return (
            " ".join(str(self._to).split()) if self.centre is None else f"the stable state at {point_text(self.centre)}"
        )

    def __repr__(self) -> str:
        walls = [f"{self.system.scope.text(wall)} >= 0" for wall in self.walls]
        return " or ".join(" and ".join(walls[k] for k in clause) for clause in self.clauses) or "basin"


def _smooth_walls(wall: sp.Expr) -> Condition:
    """`wall >= 0`, with abs, min and max turned into `and` and `or`, so that `abs(x) >= 1` has two smooth walls."""
    for term in sp.Add.make_args(wall):
        weight, call = term.as_coeff_Mul()
        if isinstance(call, Maximum):
            first, second = (_smooth_walls(wall - term + weight * branch) for branch in call.args)
            return first | second if weight > 0 else first & second
    return Condition(((wall,),))


def _neighbourhood(system: System, centre: np.ndarray) -> sp.Expr:
    """The wall of an ellipsoid about `centre` that lies well inside its basin.

    The shape is that of the fluctuations there, along the axes if the flow contracts that too (n terms, not n^2).
    The radius is half the largest within which the flow is seen to point inwards across every such ellipsoid, and
    at most a quarter of the way to the nearest start.
    """
    jacobian, diffusion = system.jacobian(centre), system.diffusion(centre)
    rate = -np.linalg.eigvals(jacobian).real.max()
    if not np.isfinite(diffusion).all() or not diffusion.any():
        diffusion = system.diffusion(system.attractor)
    sizes = np.diag(lyapunov(jacobian, diffusion))
    sizes = np.where(sizes > 1e-12 * system.scales**2, sizes, system.scales**2)
    aligned = (
        np.linalg.eigvalsh((jacobian * sizes + (jacobian * sizes).T) / np.sqrt(np.outer(sizes, sizes))).max() < -rate
    )
    shape = np.linalg.cholesky(np.diag(sizes) if aligned else lyapunov(jacobian, diffusion + rate * np.diag(sizes)))
    whiten = np.linalg.inv(shape)
    distances = np.linalg.norm((np.vstack([system.attractor, system.starts]) - centre) @ whiten.T, axis=1)
    if distances[0] < 1e-6:
        raise ModelError(f"the guess leads back to {point_text(centre)}, where paths start; give another stable state")
    if ((centre < system.bounds[:, 0]) | (centre > system.bounds[:, 1])).any():
        raise ModelError(f"the stable state {point_text(centre)} lies outside `bounds`; change one of them")

    directions = np.random.default_rng(0).normal(size=(512, system.dim))
    directions = np.vstack([directions, (system.attractor - centre) @ whiten.T])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    radii = max(distances.min(), 1e-6) / 2 * 0.85 ** np.arange(60)
    points = centre + radii[:, None, None] * (directions @ shape.T)
    allowed = ((points >= system.bounds[:, 0]) & (points <= system.bounds[:, 1])).all(axis=-1)
    outwards = (allowed & (np.sum(system.drift(points) @ whiten.T * directions, axis=-1) >= 0)).any(axis=1)
    radius = radii[min(np.flatnonzero(outwards).max(initial=-1) + 1, len(radii) - 1)] / 2
    offsets = [x - float(c) for x, c in zip(system.x, centre, strict=True)]
    rows = (sp.Add(*(float(w) * d for w, d in zip(row, offsets, strict=True) if w)) for row in whiten / radius)
    return 1 - sp.Add(*(row**2 for row in rows))
