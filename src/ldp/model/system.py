"""A noisy system, dx = b dt + sqrt(eps) sigma dB, at given values of its parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import sympy as sp

from ldp.landscape.attractors import follow_branch, lyapunov, settle
from ldp.model import codegen, intervals
from ldp.model.display import point_text, system_text
from ldp.model.equations import Equations, check_length, each, shared_equations
from ldp.model.errors import ModelError, suggestion, within
from ldp.model.options import as_text, checked_keywords, validated
from ldp.model.spec import Guess, SystemSpec
from ldp.model.symbolic import derivative
from ldp.model.tokens import plain

Expression = str | float | sp.Expr
Point = Expression | Sequence[Expression] | np.ndarray

_INFINITE = {sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", "inf", "infinity", "∞")}


class Dynamics:
    """The equations with values for their parameters, before any stable state is chosen.

    `b`, `sigma` and `a` are arrays of SymPy expressions in the symbols `x` and `p`. Numerical functions take points
    with the variables along the last axis.
    """

    def __init__(self, spec: SystemSpec, equations: Equations, changes: Mapping[str, float]) -> None:
        self.spec, self.equations, self.scope = spec, equations, equations.scope
        self.variables, self.x, self.p = self.scope.variables, self.scope.x, self.scope.p
        self.b, self.sigma, self.additive = equations.b, equations.sigma, equations.additive
        self.dim, self.noise_dim = self.sigma.shape
        self.parameters = self.scope.parameters | dict(changes)
        with within("units"):
            self.units = self.scope.captions(spec.units)
        with within("labels"):
            self.labels = self.scope.captions(spec.labels)
        self.parameter_values = np.array(list(self.parameters.values()), dtype=float)

    @property
    def a(self) -> np.ndarray:
        return self.equations.a

    @property
    def spurious(self) -> np.ndarray:
        """(1/2) sum_jk sigma_jk d_j sigma_ik. The Stratonovich drift is b + eps (b1 - spurious)."""
        return self.equations.spurious

    @property
    def b1(self) -> np.ndarray:
        """The Ito drift is b + eps b1."""
        return self.spurious if self.equations.calculus == "stratonovich" else np.full(self.dim, sp.S.Zero)

    @property
    def kinks(self) -> tuple[sp.Expr, ...]:
        """Expressions that vanish where an abs, min, max or sign in b or sigma switches."""
        return self.equations.kinks

    def changed(self, values: Mapping[str, float]) -> "Dynamics":
        """These equations with new values for some parameters."""
        return Dynamics(self.spec, self.equations, self.parameters | dict(values))

    def followed(self, there: "Dynamics", x: np.ndarray) -> np.ndarray | None:
        """The stable fixed point of `there` on the branch through this one's `x`; None if the branch ends before."""

        def between(part: float) -> Dynamics:
            values = (1 - part) * self.parameter_values + part * there.parameter_values
            return self.changed(dict(zip(self.parameters, values, strict=True)))

        return follow_branch(between, x)

    def parse(self, text: str) -> sp.Expr:
        """An expression in this system's variables, parameters and definitions."""
        return self.equations.parse(text)

    @cached_property
    def constants(self) -> dict[sp.Symbol, float]:
        """The parameters' values by their symbols."""
        return dict(zip(self.p, self.parameter_values.tolist(), strict=True))

    def value(self, constant: sp.Expr) -> float:
        """The value of a SymPy expression in the parameters; NaN outside its domain."""
        if constant.is_Number:
            return float(constant)
        return float(self.enclosure(constant)(np.zeros(self.dim), np.zeros(self.dim)).lower)

    def number(self, text: str) -> float:
        """The value of an expression in the parameters."""
        value = self.value(self.scope.constant(text))
        if not math.isfinite(value):
            raise ModelError(f"'{text}' is not a finite number at these values of the parameters")
        return value

    def point(self, texts: Sequence[str]) -> np.ndarray:
        """A point from one expression for each variable, or one for all."""
        values = each(texts, self.number) * (self.dim if len(texts) == 1 else 1)
        check_length(values, self.dim)
        return np.array(values)

    def derivative(self, expressions: Any) -> np.ndarray:
        """Derivatives by the variables, along a new last axis. A kink's delta function is left out."""
        return derivative(expressions, self.x)

    def function(
        self, expressions: Any, backend: codegen.Backend = "numpy", extra: Sequence[sp.Symbol] = ()
    ) -> Callable[..., Any]:
        """`f(x)`, or `f(x, e)` with the values of the symbols `extra` along the last axis of `e`."""
        general = codegen.function(expressions, (self.x, self.p, *[extra] * bool(len(extra))), backend)
        return lambda x, *others: general(x, self.parameter_values, *others)

    def enclosure(self, expressions: Any) -> Callable[[Any, Any], intervals.Interval]:
        """`f(lower, upper)`: bounds on the values of `expressions` in the boxes with these corners."""
        return intervals.enclosure(expressions, self.x, self.constants)

    def drift(self, x: np.ndarray) -> np.ndarray:
        return self.equations.drift(x, self.parameter_values)

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        return self.equations.jacobian(x, self.parameter_values)

    def noise(self, x: np.ndarray) -> np.ndarray:
        return self.equations.noise(x, self.parameter_values)

    def diffusion(self, x: np.ndarray) -> np.ndarray:
        sigma = self.noise(x)
        return sigma @ sigma.swapaxes(-1, -2)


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
        Where V is learned: [lower, upper] for each variable. By default, tubes about the exit paths.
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
        function = keys.pop("drift") if callable(drift) else None
        spec = validated(SystemSpec, keys)
        equations, values = (Equations(spec, Path(), function), {}) if function else shared_equations(spec)
        self._place(Dynamics(spec, equations, values), None)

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
        with within("attractor"):
            self.attractor = settle(self, self.point(spec.attractor)) if attractor is None else attractor
            self._check_inside(self.attractor)
        with within("start"):
            self.starts = self._starts(spec.start)
        with within("box"):
            self.box = None if spec.box is None else self._box(spec.box)
        with within("exact_quasipotential"):
            self.exact_quasipotential = spec.exact_quasipotential and self.parse(spec.exact_quasipotential)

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
