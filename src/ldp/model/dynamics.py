"""The equations of a system at given values of its parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from ldp.landscape.attractors import follow_branch
from ldp.model import codegen, intervals
from ldp.model.equations import Equations, check_length, each
from ldp.model.errors import ModelError, within
from ldp.model.spec import SystemSpec
from ldp.model.symbolic import derivative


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
