"""A noisy system, dx = b dt + sqrt(eps) sigma dB, at given values of its parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import sympy as sp

from ldp.model import codegen, fixed_points
from ldp.model.equations import Equations, check_length, each
from ldp.model.errors import ModelError, suggestion, within
from ldp.model.options import validated
from ldp.model.spec import SystemSpec
from ldp.model.symbolic import derivative
from ldp.model.tokens import plain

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
        self.units, self.labels = spec.units, spec.labels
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

    def parse(self, text: str) -> sp.Expr:
        """An expression in this system's variables, parameters and definitions."""
        return self.equations.parse(text)

    def number(self, text: str) -> float:
        """The value of an expression in the parameters."""
        constant = self.scope.constant(text)
        value = float(constant if constant.is_number else self.function(constant)(np.zeros(self.dim)))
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
    """A system and one of its stable fixed points, from the keys that a study file gives a system.

    `drift` may also be a function `f(x, parameters)`, which is called once with SymPy symbols.

    >>> System(variables="x", potential="(x^2 - 1)^2", attractor=-0.7).attractor
    array([-1.])
    """

    def __init__(self, **keys: Any) -> None:
        function = keys.pop("drift") if callable(keys.get("drift")) else None
        spec = validated(SystemSpec, keys)
        self._place(Dynamics(spec, Equations(spec, Path(), function), {}), None)

    @classmethod
    def of(cls, dynamics: Dynamics, attractor: np.ndarray | None = None) -> Self:
        """The system at a known fixed point, or else at the one that its guess leads to."""
        system = cls.__new__(cls)
        system._place(dynamics, attractor)
        return system

    def _place(self, dynamics: Dynamics, attractor: np.ndarray | None) -> None:
        super().__init__(dynamics.spec, dynamics.equations, dynamics.parameters)
        spec = self.spec
        with within("bounds"):
            self.bounds = self._bounds(spec.bounds)
        with within("attractor"):
            self.attractor = fixed_points.settle(self, self.point(spec.attractor)) if attractor is None else attractor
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
            raise ModelError(f"the point {fixed_points.point_text(x)} lies outside `bounds`; change one of them")
        if not (np.isfinite(self.drift(x)).all() and np.isfinite(self.noise(x)).all()):
            raise ModelError(f"the drift or the noise is not finite at {fixed_points.point_text(x)}")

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
            raise ModelError(f"it must be finite and hold the attractor, {fixed_points.point_text(self.attractor)}")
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
        text = self.scope.text
        lines = []
        for name, drift, row in zip(self.variables, self.b, self.sigma, strict=True):
            kicks = [f"({text(entry)}) dB{k + 1}".removeprefix("(1) ") for k, entry in enumerate(row) if entry != 0]
            noise = f" + sqrt(eps) {kicks[0] if len(kicks) == 1 else '(' + ' + '.join(kicks) + ')'}" if kicks else ""
            lines.append(f"d{name} = ({text(drift)}) dt{noise}")
        values = [f"{name} = {value:g}" for name, value in self.parameters.items()]
        reading = [] if self.additive else [f"{str(self.equations.calculus).title()} calculus"]
        place = f"attractor at {fixed_points.point_text(self.attractor)}"
        return "\n".join([*lines, ", ".join([*values, *reading, place])])


def lyapunov(jacobian: np.ndarray, source: np.ndarray) -> np.ndarray:
    """The symmetric S with J S + S J^T + source = 0, balanced first so that the variables' units do not matter."""
    from scipy.linalg import matrix_balance, solve_continuous_lyapunov

    balanced, (units, _) = matrix_balance(jacobian, permute=False, separate=True)
    solution = solve_continuous_lyapunov(balanced, -source / np.outer(units, units)) * np.outer(units, units)
    return (solution + solution.T) / 2
