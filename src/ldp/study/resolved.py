"""The part of a system that a job depends on, in one canonical form.

Definitions are written out, a drift from Python is printed, and unused parameters are dropped. An edit that leaves
this form unchanged reruns nothing, and a job needs neither the study file nor the user's code.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from ldp.model.equations import Equations
from ldp.model.system import System
from ldp.model.targets import Target
from ldp.model.tokens import NAME, plain


@cache
def _printed(equations: Equations) -> tuple[dict[str, Any], set[sp.Symbol]]:
    text, sigma = equations.scope.text, equations.sigma
    diagonal = np.array_equal(sigma != 0, np.eye(len(sigma), dtype=bool))
    keys = {
        "variables": list(equations.scope.variables),
        "drift": [text(entry) for entry in equations.b],
        "noise": [text(entry) for entry in np.diag(sigma)] if diagonal else [list(map(text, row)) for row in sigma],
        "calculus": equations.calculus,
    }
    return keys, set().union(*(entry.free_symbols for entry in (*equations.b, *sigma.flat)))


def _rounded(point: np.ndarray, system: System) -> list[float]:
    """Without the last digits, which depend on the guess; the job refines the point again."""
    return [
        float(f"{value:.9g}") if abs(value) > 1e-11 * size else 0.0
        for value, size in zip(point, system.scales, strict=True)
    ]


def system_keys(system: System, *also: sp.Expr) -> dict[str, Any]:
    """The keys of the SDE and its attractor, with the parameters that it or the expressions `also` use."""
    keys, used = _printed(system.equations)
    used = used.union(*(expression.free_symbols for expression in also))
    bounds = zip(system.variables, system.bounds.tolist(), strict=True)
    return keys | {
        "parameters": {
            name: value for (name, value), p in zip(system.parameters.items(), system.p, strict=True) if p in used
        },
        "attractor": _rounded(system.attractor, system),
        "bounds": {name: list(map(str, ends)) for name, ends in bounds if np.isfinite(ends).any()},
    }


def exit_keys(target: Target, mentioned: Iterable[str] = ()) -> dict[str, Any]:
    """The `system` and the `to` of a job on one exit, with any parameters and definitions in the texts `mentioned`."""
    system, scope = target.system, target.system.scope
    words = {word for text in mentioned for word in NAME.findall(plain(text))}
    named = {name: scope.names[name] for name in sorted(words & scope.names.keys())}
    defined = {name: scope.text(value) for name, value in named.items() if name not in scope.labels.values()}
    more = ({"start": system.starts.tolist()} if system.spec.start else {}) | (
        {"definitions": defined} if defined else {}
    )
    to = repr(target) if target.centre is None else {"attractor": _rounded(target.centre, system)}
    return {"system": system_keys(system, *target.walls, *named.values()) | more, "to": to}


def assessed_keys(system: System) -> dict[str, Any]:
    """The system with its exact quasipotential, which no training job is given."""
    exact = system.exact_quasipotential
    return (
        system_keys(system)
        if exact is None
        else system_keys(system, exact) | {"exact_quasipotential": system.scope.text(exact)}
    )
