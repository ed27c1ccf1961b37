"""The functions that expressions may call, and where they are defined."""

from collections.abc import Callable, Iterable

import sympy as sp

from ldp.model.symbolic import REWRITES, SMOOTH, exponential, normalised, parts_of

FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in SMOOTH},
    **{f"arc{name[1:]}": getattr(sp, name) for name in SMOOTH if name.startswith("a")},
    **{function.__name__.lower(): rewrite for function, rewrite in REWRITES.items()},
    "exp": exponential,
    "sqrt": sp.sqrt,
    "cbrt": lambda u: REWRITES[sp.sign](u) * REWRITES[sp.Abs](u) ** sp.Rational(1, 3),
    "ln": sp.log,
    "log10": lambda u: sp.log(u) / sp.log(10),
    "log2": lambda u: sp.log(u) / sp.log(2),
}

ARGUMENTS = {
    **dict.fromkeys(("atan2", "arctan2"), range(2, 3)),
    **dict.fromkeys(("min", "max"), range(2, 1001)),
    "heaviside": range(1, 3),
    "where": range(3, 4),
}
"""How many arguments a function takes, if not one."""


def cancelled(written: Iterable[sp.Expr], kept: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The restrictions of the parts as they were `written` that simplifying has left in none of those `kept`."""
    needed = [normalised(restriction) for restriction in restrictions(written)]
    remaining = restrictions(kept) if needed else []
    return [restriction for restriction in needed if restriction not in remaining]


def restrictions(expressions: Iterable[sp.Expr]) -> list[sp.Expr]:
    """What must not be negative for the roots, logarithms and inverse functions in `expressions` to be defined."""
    found = []
    for part in parts_of(expressions):
        if isinstance(part, sp.log) or (part.is_Pow and part.exp.is_number and float(part.exp) % 1):
            found.append(part.args[0])
        elif isinstance(part, sp.asin | sp.acos | sp.atanh):
            found.append(1 - part.args[0] ** 2)
        elif isinstance(part, sp.acosh):
            found.append(part.args[0] - 1)
    return [restriction for restriction in dict.fromkeys(found) if not restriction.is_number]
