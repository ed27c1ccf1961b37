"""A noisy system, dx = b dt + sqrt(eps) sigma dB, at given values of its parameters."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import sympy as sp

from ldp.landscape.attractors import lyapunov, settle
from ldp.model.display import point_text, system_text
from ldp.model.dynamics import Dynamics
from ldp.model.equations import check_length, each, shared_equations
from ldp.model.errors import ModelError, suggestion, within
from ldp.model.jumps import check_jumps
from ldp.model.options import as_text, checked_keywords, validated
from ldp.model.spec import Guess, SystemSpec
from ldp.model.tokens import plain
from ldp.model.tracing.keys import traced_keys

Expression: TypeAlias = str | float | sp.Expr
Point: TypeAlias = Expression | Sequence[Expression] | np.ndarray

_INFINITE = {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", "inf", "infinity", "∞")}


class System(Dynamics):
    """The equation dx = b dt + sqrt(eps) sigma dB, and the stable fixed point that paths leave.

    The keywords are those of a system in a study file. An expression is text, a number or a SymPy expression.

    Parameters
    ----------
    variables
        Their names, or their number: 3 means x1, x2, x3.
    attractor
        A guess, which the flow carries to a stable fixed point. One number fills all variables.
    drift
        b: one expression for each variable, or a NumPy or SymPy function `f(x)`, `f(x, parameters)` or `f(x1, x2)`.
    potential
        U, in place of the drift, for b = -grad U: an expression or such a function.
    noise
        sigma: one expression, a diagonal, the rows of a matrix, or a function that returns one of these.
    calculus
        "ito" or "stratonovich". Required if the noise depends on the variables.
    parameters
        Named numbers, or expressions in other parameters.
    definitions
        Named sub-expressions, in any order.
    start
        Where paths begin: a point, or points drawn evenly. By default the attractor.
    bounds
        Reflecting walls, as [lower, upper] by the name of a variable.
    box
        Where V is learned: [lower, upper] for each variable. By default the basin, up to the barrier.
    exact_quasipotential
        The true V, for error tables and figures only.
    units
        The units of `time`, `eps`, variables and parameters. They are shown, and nothing is converted.
    labels
        What figures call those, in place of their names.

    Examples
    --------
    >>> System(variables="x", potential="(x^2 - 1)^2", attractor=-0.7).attractor
    array([-1.])
    """

    @checked_keywords
    def __init__(
        self,
        *,
        variables: int | str | Sequence[str | sp.Symbol],
        attractor: Point,
        drift: Expression | Sequence[Expression] | Callable[..., Any] | None = None,
        potential: Expression | Callable[..., Any] | None = None,
        noise: Expression | Sequence[Expression] | Sequence[Sequence[Expression]] | Callable[..., Any] = 1,
        calculus: Literal["ito", "stratonovich"] | None = None,
        parameters: Mapping[str, Expression] | None = None,
        definitions: Mapping[str, Expression] | None = None,
        start: Point | Sequence[Point] | None = None,
        bounds: Mapping[str, Sequence[Expression]] | None = None,
        box: Point | Sequence[Point] | None = None,
        exact_quasipotential: Expression | None = None,
        units: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        given = locals()
        keys = {key: given[key] for key in SystemSpec.model_fields if given[key] is not None}
        spec = traced_keys(keys)
        self._place(Dynamics(spec, *shared_equations(spec)), None)

    @classmethod
    def of(cls, dynamics: Dynamics, attractor: np.ndarray | None = None) -> Self:
        """The system at a known fixed point, or else at the one that its guess leads to."""
        system = cls.__new__(cls)
        system._place(dynamics, attractor)
        return system

    def with_parameters(self, /, attractor: Point | None = None, **values: float) -> Self:
        """The same equations at other values of some parameters. Nothing is parsed or compiled again.

        The attractor is followed along its branch, unless a guess of it is given. If the branch ends on the way,
        a `ModelError` is raised.

        >>> System(variables="x", drift="c - x", parameters={"c": 1}, attractor=1).with_parameters(c=2).attractor
        array([2.])
        """
        with within("parameters"):
            changes = {plain(name): self._parameter_value(name, value) for name, value in values.items()}
        there = self.changed(changes)
        if attractor is None:
            point = self.followed(there, self.attractor)
        else:
            with within("attractor"):
                point = settle(there, there.point(validated(Guess, {"attractor": attractor}).attractor))
        if point is None:
            shown = ", ".join(f"{name} = {value:g}" for name, value in changes.items())
            raise ModelError(
                f"its branch ends, or loses its stability, on the way to {shown}; to study another stable state, "
                "give a guess of it as `attractor`",
                ("attractor",),
            )
        texts = {plain(name).strip(): text for name, text in self.spec.parameters.items()}
        texts |= {name: repr(value) for name, value in there.parameters.items()}
        there.spec = self.spec.model_copy(update={"parameters": texts, "attractor": list(map(repr, point.tolist()))})
        return self.of(there, point)

    def _parameter_value(self, name: str, value: Any) -> float:
        with within(name):
            if plain(name) in self.parameters:
                return self.number(as_text(value))
            if self.scope.sections.get(plain(name)) == "parameters":
                raise ModelError("it is given in terms of other parameters; change those")
            raise ModelError(f"this is no parameter; {suggestion(name, self.parameters)}")

    def _place(self, dynamics: Dynamics, attractor: np.ndarray | None) -> None:
        super().__init__(dynamics.spec, dynamics.equations, dynamics.parameters)
        spec = self.spec
        with within("bounds"):
            self.bounds = self._bounds(spec.bounds)
        self.check_domain(self.equations.cancelled)
        with within("attractor"):
            self.attractor = settle(self, self.point(spec.attractor)) if attractor is None else attractor
            self._check_inside(self.attractor)
        with within("start"):
            self.starts = self._starts(spec.start)
        with within("box"):
            self.box = None if spec.box is None else self._box(spec.box)
        with within("exact_quasipotential"):
            self.exact_quasipotential = spec.exact_quasipotential and self.parse(spec.exact_quasipotential)
        check_jumps(self)

    def check_domain(self, cancelled: Sequence[sp.Expr]) -> None:
        """Refuse the restrictions that have `cancelled`, as in sqrt(x)^2, if that widens the model's domain."""
        for restriction in cancelled:
            if self.enclosure(restriction)(*self.bounds.T).lower < 0:
                text = self.scope.text(restriction)
                raise ModelError(
                    f"a root, logarithm or inverse function needs {text} >= 0, but it cancels, as in sqrt(u)^2 or "
                    f"exp(log(u)), so nothing says what holds where {text} < 0; write the expression without it, or "
                    "give `bounds` that keep paths from there"
                )

    def _interval(self, texts: Sequence[str]) -> list[float]:
        ends = each(texts, lambda text: _INFINITE.get(plain(text).strip().lower()) or self.number(text))
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise ModelError(f"[lower, upper] is needed, with lower < upper, but it is [{', '.join(texts)}]")
        return ends

    def _bounds(self, given: Mapping[str, Sequence[str]]) -> np.ndarray:
        bounds = np.tile([-np.inf, np.inf], (self.dim, 1))
        for name, texts in given.items():
            with within(name):
                if plain(name) not in self.variables:
                    raise ModelError(f"this is no variable; {suggestion(name, self.variables)}")
                bounds[self.variables.index(plain(name))] = self._interval(texts)
        return bounds

    def _check_inside(self, x: np.ndarray) -> None:
        if ((x < self.bounds[:, 0]) | (x > self.bounds[:, 1])).any():
            raise ModelError(f"the point {point_text(x)} lies outside `bounds`; change one of them")
        if not (np.isfinite(self.drift(x)).all() and np.isfinite(self.noise(x)).all()):
            raise ModelError(f"the drift or the noise is not finite at {point_text(x)}")

    def _starts(self, rows: list[list[str]] | None) -> np.ndarray:
        if rows is None:
            return self.attractor[None]
        rows = [[text] for text in rows[0]] if self.dim == len(rows) == 1 else rows
        starts = np.array(each(rows, self.point))
        each(list(starts), self._check_inside)
        return starts

    def _box(self, rows: list[list[str]]) -> np.ndarray:
        box = np.array(each(rows, self._interval) * (self.dim if len(rows) == 1 else 1))
        check_length(list(box), self.dim)
        if not np.isfinite(box).all() or ((self.attractor < box[:, 0]) | (self.attractor > box[:, 1])).any():
            raise ModelError(f"it must be finite and hold the attractor, {point_text(self.attractor)}")
        return box

    @cached_property
    def covariance(self) -> np.ndarray:
        """S with J S + S J^T + a = 0 at the attractor: the inverse of the quasipotential's Hessian there."""
        return lyapunov(self.jacobian(self.attractor), self.diffusion(self.attractor))

    @cached_property
    def scales(self) -> np.ndarray:
        """The size of each variable's excursions at V near 1. One that no noise reaches gets the smallest size."""
        sizes = np.sqrt(np.abs(np.diag(self.covariance)))
        reached = sizes > 1e-12 * sizes.max()
        return np.where(reached, sizes, sizes[reached].min() if reached.any() else 1.0)

    def __repr__(self) -> str:
        return system_text(self)
