"""Solving an inequality for plain walls, so that how it was written changes nothing.

`(x - 0.7)^3 >= 0`, `tanh(100*(x - 0.7)) >= 0` and `sign(x - 0.7) > 0` all give `x - 0.7 >= 0`. Each rule either
reduces the inequality to simpler ones or returns None. Parameters stay symbols; only their present signs are used.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import sympy as sp

from ldp.model import algebra
from ldp.model.dynamics import Dynamics
from ldp.model.errors import ModelError
from ldp.model.functions import restrictions
from ldp.model.halfspaces import EVERYWHERE, NOWHERE, HalfSpace, Union
from ldp.model.intervals import Interval
from ldp.model.profiles import U, affine, coefficient, profile, varies
from ldp.model.roots import positive_stretches
from ldp.model.symbolic import Maximum, Step, normalised, parts_of

_MOST_EDGES = 16
_MOST_SWITCHES = 4


class Solver:
    """Solves within the `box` of [lower, upper] for each variable: what lies outside it may be dropped or added."""

    def __init__(self, dynamics: Dynamics, box: np.ndarray) -> None:
        self.dynamics = dynamics
        self.box = box
        self.variables = frozenset(dynamics.x)
        self.value = dynamics.value

    def range(self, expression: sp.Expr) -> Interval:
        return self.dynamics.enclosure(expression)(*self.box.T)

    def solve(self, g: sp.Expr, *, strict: bool = False) -> Union:
        """Where g > 0, or g = 0 too unless `strict`."""
        g = normalised(g)
        scale, core, offset = affine(g, self.variables)
        if not self.value(scale):
            value = self.value(offset)
            return EVERYWHERE if value > 0 or (value == 0 and not strict) else NOWHERE
        rules = (self._decided, self._inverted, self._product, self._switched, self._paired, self._factored)
        for rule in (*rules, self._numerical, self._fraction, self._isolated):
            if (found := rule(g, strict)) is not None:
                return found
        level = -offset / scale
        return Union(((HalfSpace(core, self._sign(scale), level, self.value(level), strict),),))

    def domain(self, expression: sp.Expr) -> Union:
        """Where the roots and logarithms in `expression` are defined."""
        powers = [part for part in parts_of([expression]) if part.is_Pow and not part.exp.is_number]
        needed = [*restrictions([expression]), *(power.base for power in powers if not self._whole(power))]
        return reduce(operator.and_, map(self.solve, needed), EVERYWHERE)

    def _sign(self, constant: sp.Expr) -> int:
        return 1 if self.value(constant) > 0 else -1

    def _whole(self, power: sp.Pow) -> bool:
        return not varies(power.exp, self.variables) and self.value(power.exp).is_integer()

    def _decided(self, g: sp.Expr, strict: bool) -> Union | None:
        """A wall that only touches the box is kept: paths can reach it."""
        lower, upper = self.range(g)
        if lower > 0 or (lower == 0 and not strict):
            return self.domain(g)
        rounding = 1e-12 * abs(self.value(affine(g, self.variables).offset))
        return None if upper >= -rounding else NOWHERE

    def _inverted(self, g: sp.Expr, strict: bool) -> Union | None:
        """f(u) against a constant."""
        scale, call, offset = affine(g, self.variables)
        level = -offset / scale
        sense = self._sign(scale)
        if call.is_Pow and not varies(call.base, self.variables) and self.value(call.base) > 0:
            return self._monotone(sp.exp, call.exp * sp.log(call.base), sense, level, strict)
        if call.is_Pow and not varies(call.exp, self.variables):
            return self._power(call, sense, level, strict)
        if isinstance(call, sp.atan2):
            return self._angle(call, sense, level, strict)
        if call.func in algebra.INVERSES:
            return self._monotone(call.func, call.args[0], sense, level, strict)
        return None

    def _monotone(self, function: type, u: sp.Expr, sense: int, level: sp.Expr, strict: bool) -> Union:
        inverse, least, most = algebra.INVERSES[function]
        if not least < self.value(level) < most:
            return self.domain(function(u)) if (self.value(level) <= least) == (sense > 0) else NOWHERE
        found = self.solve(sense * (u - inverse(level)), strict=strict)
        return found & self.solve(u) if function is sp.log and sense < 0 else found

    def _angle(self, angle: sp.atan2, sense: int, level: sp.Expr, strict: bool) -> Union | None:
        """A wedge, one of whose walls is the cut where the angle jumps."""
        if abs(self.value(level)) >= math.pi:
            return None
        y, x = angle.args
        cut = self.solve(sense * y)
        ray = self.solve(sense * (y * sp.cos(level) - x * sp.sin(level)), strict=strict)
        return cut & ray if sense * self.value(level) >= 0 else cut | ray

    def _power(self, power: sp.Pow, sense: int, level: sp.Expr, strict: bool) -> Union:
        u, exponent = power.args
        order = self.value(exponent)
        if order == 0:
            return self.solve(sense * (1 - level), strict=strict)
        if order < 0:
            divisor = normalised(u**-exponent)
            return self._signs([sense * (1 - level * divisor)], [divisor], strict)
        side = -1 if self.value(level) < 0 else 1
        root = side * (side * level) ** (1 / exponent)
        root = root.replace(sp.Abs, lambda constant: self._sign(constant) * constant)
        if order % 2 == 1:
            return self.solve(sense * (u - root), strict=strict)
        if side < 0:
            return self.domain(power) if sense > 0 else NOWHERE
        found = self.solve(sense * (u - root), strict=strict)
        if order % 2:
            return found if sense > 0 else found & self.solve(u)
        mirror = self.solve(sense * (-u - root), strict=strict)
        return found | mirror if sense > 0 else found & mirror

    def _product(self, g: sp.Expr, strict: bool) -> Union | None:
        scale, core, offset = affine(g, self.variables)
        return self._signs([scale, *core.args], [], strict) if core.is_Mul and offset == 0 else None

    def _signs(self, factors: Iterable[sp.Expr], divisors: Iterable[sp.Expr], strict: bool) -> Union:
        """Where an even number of the factors and divisors are negative."""
        positive, negative = EVERYWHERE, NOWHERE
        for factor, nonzero in [*((factor, strict) for factor in factors), *((divisor, True) for divisor in divisors)]:
            above = self.solve(factor, strict=nonzero)
            below = self.solve(-factor, strict=nonzero)
            positive, negative = positive & above | negative & below, positive & below | negative & above
        return positive

    def _switched(self, g: sp.Expr, strict: bool) -> Union | None:
        """abs, min, max, sign and heaviside become `and` and `or`, so that `abs(x) >= 1` has two smooth walls."""
        for term in sp.Add.make_args(g):
            weight, call = coefficient(term, self.variables)
            if isinstance(call, Maximum):
                first, second = (self.solve(g - term + weight * branch, strict=strict) for branch in call.args)
                return first | second if self.value(weight) > 0 else first & second
        switches = [p for p in parts_of([g]) if isinstance(p, Step | Maximum) and varies(p, self.variables)]
        if not 0 < len(switches) <= _MOST_SWITCHES:
            return None
        call = switches[0]
        switch = call.args[0] - sum(call.args[1:])
        jumps = isinstance(call, Step)
        above, below = (sp.S.One, sp.S.Zero) if jumps else call.args
        upper = self.solve(switch, strict=jumps) & self._replaced(g, call, above, strict)
        return upper | self.solve(-switch, strict=jumps) & self._replaced(g, call, below, strict)

    def _replaced(self, g: sp.Expr, call: sp.Expr, branch: sp.Expr, strict: bool) -> Union:
        try:
            piece = normalised(g.xreplace({call: branch}))
        except ModelError:  # g is undefined on that side
            return NOWHERE
        return self.solve(piece, strict=strict)

    def _paired(self, g: sp.Expr, strict: bool) -> Union | None:
        """f(u) against f(v), for an increasing f that is odd or the exponential."""
        terms = [coefficient(term, self.variables) for term in sp.Add.make_args(g)]
        if len(terms) != 2:
            return None
        signs = [self._sign(weight) for weight, _ in terms]
        first, second = (algebra.increasing(sign * w, call) for sign, (w, call) in zip(signs, terms, strict=True))
        if first is None or second is None or first.function != second.function:
            return None
        if first.function is sp.exp and signs[0] == signs[1]:
            return EVERYWHERE if signs[0] > 0 else NOWHERE
        return self.solve(signs[0] * first.argument + signs[1] * second.argument, strict=strict)

    def _factored(self, g: sp.Expr, strict: bool) -> Union | None:
        factors = algebra.factors(g, self.variables)
        return self._signs(factors, [], strict) if factors else None

    def _numerical(self, g: sp.Expr, strict: bool) -> Union | None:
        """Any function of one coordinate, by its roots."""
        coordinate, shape = profile(g, self.variables)
        if not shape.has(U):
            return self.solve(shape, strict=strict)
        if affine(shape, frozenset([U])).core == U:
            return None
        span = Interval(-math.inf, math.inf)
        found = positive_stretches(shape, self.dynamics.constants, span, _MOST_EDGES, strict=strict)
        if found is None:
            return None
        sides = [EVERYWHERE] * found.starts_inside
        sides += [self.solve(edge.sense * (coordinate - edge.level), strict=strict) for edge in found.edges]
        return reduce(operator.or_, _pairs_met(sides), NOWHERE)

    def _fraction(self, g: sp.Expr, strict: bool) -> Union | None:
        """A divisor that changes sign makes a wall of its own."""
        factors = (factor for term in sp.Add.make_args(g) for factor in sp.Mul.make_args(term))
        bases = [self.range(f.base) for f in factors if f.is_Pow and f.exp.is_Integer and f.exp < 0]
        if not any(base.lower < 0 < base.upper for base in bases):
            return None
        numerator, divisor = g.as_numer_denom()
        return self._signs([normalised(numerator)], [normalised(divisor)], strict)

    def _isolated(self, g: sp.Expr, strict: bool) -> Union | None:
        """One square or saturating function against the rest, if that lies within its range: u^2 <= 1e-5 (1 + y^2)."""
        found = algebra.isolated(g, self.dynamics)
        if len(found) != 1:
            return None
        return reduce(operator.and_, (self.solve(wall, strict=strict) for wall in found[0]))


def _pairs_met(sides: Sequence[Union]) -> list[Union]:
    """The intersection of the first two, of the next two, and so on."""
    return [reduce(operator.and_, sides[i : i + 2]) for i in range(0, len(sides), 2)]
