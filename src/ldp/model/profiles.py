"""An expression as a function of one coordinate: tanh(100*(x + y - 1)) is the profile tanh(100 U - 100) of x + y."""

from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ldp.model.symbolic import normalised

U = sp.Symbol("U", real=True)
PERIODIC = (sp.sin, sp.cos, sp.tan)
Variables = frozenset[sp.Symbol]


class Affine(NamedTuple):
    """`scale * core + offset`. Only `core` holds variables; it is the same for all multiples of an expression."""

    scale: sp.Expr
    core: sp.Expr
    offset: sp.Expr


class Profile(NamedTuple):
    """`shape` is an expression in `U` and the parameters, and `coordinate` is what `U` stands for."""

    coordinate: sp.Expr
    shape: sp.Expr


def varies(expression: sp.Expr, variables: Variables) -> bool:
    return not variables.isdisjoint(_symbols(expression))


@lru_cache(maxsize=2**16)
def _symbols(expression: sp.Expr) -> Variables:
    return frozenset([expression]) if expression.is_Symbol else frozenset().union(*map(_symbols, expression.args))


def _separated(kind: type, expression: sp.Expr, variables: Variables) -> tuple[sp.Expr, sp.Expr]:
    """The constant terms of a sum, or factors of a product, and the others."""
    parts = kind.make_args(expression)  # type: ignore[attr-defined]
    constant = kind(*(part for part in parts if not varies(part, variables)))
    return constant, kind(*(part for part in parts if varies(part, variables)))


def coefficient(term: sp.Expr, variables: Variables) -> tuple[sp.Expr, sp.Expr]:
    """The product of the constant factors, and that of the others."""
    return _separated(sp.Mul, term, variables)


@lru_cache(maxsize=2**14)
def affine(expression: sp.Expr, variables: Variables) -> Affine:
    """A sum is scaled so that its largest number is 1. A constant has the scale 0."""
    offset, varying = _separated(sp.Add, expression, variables)
    if not varying.is_Add:
        scale, core = coefficient(varying, variables)
        if not core.is_Add:
            return Affine(scale, core, offset)
        inner = affine(core, variables)
        return Affine(scale * inner.scale, inner.core, offset + scale * inner.offset)
    terms = [coefficient(term, _symbols(term)) for term in varying.args]
    terms.sort(key=lambda term: sp.default_sort_key(term[1]))
    scale = max((number for number, _ in terms), key=lambda number: abs(float(number)))
    return Affine(scale, sp.Add(*(_rounded(number / scale) * rest for number, rest in terms)), offset)


def _rounded(ratio: sp.Expr) -> sp.Expr:
    """Without the last digits, which differ between multiples of one sum."""
    if ratio.is_Rational:
        return ratio
    rounded = float(f"{float(ratio):.14g}")
    return sp.Integer(int(rounded)) if rounded.is_integer() else sp.Float(rounded)


def profile(expression: sp.Expr, variables: Variables, opaque: tuple[type, ...] = ()) -> Profile:
    """The innermost coordinate through which alone `expression` varies, short of any call of an `opaque` function."""
    coordinate, shape = _profile(expression, variables, opaque)
    return Profile(coordinate, normalised(shape))


@lru_cache(maxsize=2**14)
def _profile(expression: sp.Expr, variables: Variables, opaque: tuple[type, ...]) -> Profile:
    if expression.is_Symbol or isinstance(expression, opaque):
        return Profile(expression, U)
    inner = {part: _profile(part, variables, opaque) for part in expression.args if varies(part, variables)}
    coordinates = {found.coordinate for found in inner.values()}
    if len(coordinates) == 1:
        shapes = (inner[part].shape if part in inner else part for part in expression.args)
        return Profile(coordinates.pop(), expression.func(*shapes))
    sums = [coordinate for coordinate in coordinates if coordinate.is_Add]
    if expression.is_Add and len(sums) == 1:  # x + y + tanh(x + y) holds x and y as terms of its own
        through = [part for part in inner if inner[part].coordinate == sums[0]]
        scale, core, offset = affine(expression - sp.Add(*through), variables)
        if core == sums[0]:
            return Profile(core, sp.Add(scale * U, offset, *(inner[part].shape for part in through)))
    scale, core, offset = affine(expression, variables)
    return Profile(core, scale * U + offset)
