"""Rearrangements of one side of an inequality: factors, and functions that can be undone."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from ldp.model.dynamics import Dynamics
from ldp.model.intervals import Interval
from ldp.model.profiles import Variables, varies
from ldp.model.symbolic import normalised

_MOST_TERMS = 500


class Inverse(NamedTuple):
    """The inverse of an increasing function whose values lie strictly between `least` and `most`."""

    function: Callable[[sp.Expr], sp.Expr]
    least: float
    most: float


INVERSES: dict[type, Inverse] = {
    sp.exp: Inverse(sp.log, 0, math.inf),
    sp.log: Inverse(sp.exp, -math.inf, math.inf),
    sp.tanh: Inverse(sp.atanh, -1, 1),
    sp.atan: Inverse(sp.tan, -math.pi / 2, math.pi / 2),
    sp.sinh: Inverse(sp.asinh, -math.inf, math.inf),
    sp.asinh: Inverse(sp.sinh, -math.inf, math.inf),
}


class Increasing(NamedTuple):
    """`function` is equal for two terms that are the same increasing function of their arguments."""

    function: Hashable
    argument: sp.Expr


def increasing(weight: sp.Expr, call: sp.Expr) -> Increasing | None:
    """`weight * call`, for a positive weight, as an increasing function that is defined everywhere."""
    if isinstance(call, sp.exp):
        return Increasing(sp.exp, call.args[0] + sp.log(weight))
    if call.is_Pow and call.exp.is_odd and call.exp > 0:
        return Increasing(call.exp, weight ** (1 / call.exp) * call.base)
    if isinstance(call, sp.tanh | sp.atan | sp.sinh | sp.asinh | sp.erf):
        return Increasing((call.func, weight), call.args[0])
    return None


def _degree(expression: sp.Expr) -> float:
    """At least the total degree in all symbols; infinite for what is no polynomial with exact coefficients."""
    if expression.is_Rational or expression.is_Symbol:
        return int(expression.is_Symbol)
    if expression.is_Add or expression.is_Mul:
        degrees = [_degree(part) for part in expression.args]
        return max(degrees) if expression.is_Add else sum(degrees)
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        return int(expression.exp) * _degree(expression.base)
    return math.inf


@lru_cache(maxsize=256)
def factors(g: sp.Expr, variables: Variables) -> tuple[sp.Expr, ...]:
    """The factors of a sum, if it has several that vary or one to a power. Only small polynomials are expanded."""
    degree = _degree(g)
    if not g.is_Add or degree < 2:
        return ()
    small = math.isfinite(degree) and math.comb(int(degree) + len(g.free_symbols), int(degree)) <= _MOST_TERMS
    found = sp.Mul.make_args(normalised(sp.factor(g) if small else sp.factor_terms(g)))
    varying = [factor for factor in found if varies(factor, variables)]
    return found if len(varying) != 1 or not varying[0].is_Add else ()


def isolated(g: sp.Expr, dynamics: Dynamics) -> list[list[sp.Expr]]:
    """For each steep function in `g` that can be undone everywhere, walls that together say `g >= 0`."""

    def span(expression: sp.Expr) -> Interval:
        return dynamics.enclosure(expression)(np.full(dynamics.dim, -np.inf), np.full(dynamics.dim, np.inf))

    variables = frozenset(dynamics.x)
    terms = sp.Add.make_args(g)
    unbounded = [term for term in terms if span(term).upper == np.inf or span(term).lower == -np.inf]
    found = []
    for term in terms if len(unbounded) < 8 else ():
        for call in sp.Mul.make_args(term):
            is_square = call.is_Pow and call.exp.is_even and call.exp > 0
            if not (is_square or isinstance(call, sp.exp | sp.tanh | sp.atan)) or not varies(call, variables):
                continue
            weight = span(term / call)
            if weight.lower < 0 < weight.upper or _can_vanish(term / call, span):
                continue
            sense = 1 if weight.upper > 0 else -1
            level = (term - g) / (term / call)
            lower, upper = span(normalised(level))
            if is_square and sense < 0 and lower >= 0:
                root = normalised(level ** (1 / call.exp))
                found.append([root - call.base, root + call.base])
            elif not is_square and INVERSES[call.func].least < lower and upper <= _below(INVERSES[call.func].most):
                found.append([sense * (call.args[0] - INVERSES[call.func].function(level))])
    return found


def _below(most: float) -> float:
    return most if math.isinf(most) else math.nextafter(most, 0)


def _can_vanish(product: sp.Expr, span: Callable[[sp.Expr], Interval]) -> bool:
    """An exponential or a reciprocal only tends to zero."""
    plain = [f for f in sp.Mul.make_args(product) if not (isinstance(f, sp.exp) or (f.is_Pow and f.exp.is_negative))]
    return any(span(factor).lower <= 0 <= span(factor).upper for factor in plain)
