"""A copy of a user's function in which np.zeros, np.array, float, max and min accept symbols.

NumPy asks an array how to apply np.tanh to it, but not how to make a new array. So the copy looks up those names in a
namespace of its own. The user's module and NumPy are left as they are.
"""

import builtins
import inspect
import math
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ldp.model.tracing.arrays import Traced, applied
from ldp.model.tracing.operations import Untraceable

_MAKERS: list[Any] = [
    *(np.array, np.asarray, np.asanyarray, np.atleast_1d, np.zeros, np.ones, np.empty, np.full, np.eye, np.identity),
    *(np.sum, np.prod, np.mean, np.max, np.min, np.any, np.all, np.dot, np.diag, np.linalg.norm),
]
"""These make arrays, or are often given a list of scalars, into which NumPy does not look."""


class _Module:
    """NumPy or `math`, with the stand-ins."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._module, name))


class _Ufunc:
    """A ufunc, or a method of one, that also takes lists of traced scalars."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        arrays = (applied(np.array, given) if isinstance(given, list | tuple) else given for given in arguments)
        return self._function(*arrays, **keywords)

    def __getattr__(self, name: str) -> "_Ufunc":
        return _Ufunc(getattr(self._function, name))


def _stand_in(value: Any) -> Any:
    if value is np or value is np.linalg or value is math:
        return _Module(value)
    if isinstance(value, np.ufunc):
        return _Ufunc(value)
    if any(value is maker for maker in _MAKERS):
        return partial(applied, value)
    if callable(value) and getattr(value, "__module__", None) == "math":
        return partial(_math, value)
    return value.toarray() if type(value).__module__.startswith("scipy.sparse") and hasattr(value, "nnz") else value


def _math(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Untraceable:
        name = function.__name__
        remedy = f"use np.{name}" if hasattr(np, name) else "use NumPy's functions, or scipy.special.erf"
        raise Untraceable(f"math.{name} takes only plain numbers, so it cannot be traced; {remedy}") from None


def _extreme(plain: Callable[..., Any], traced: Callable[..., Any], *values: Any, **keywords: Any) -> Any:
    entries = list(values[0] if len(values) == 1 else values)
    if keywords or not any(isinstance(entry, Traced) for entry in entries):
        return plain(entries, **keywords)
    return applied(traced, entries)


class _FloatType(type):
    """Makes a stand-in for `float` that lets symbols pass, and still serves as a dtype and in `isinstance`."""

    dtype = np.dtype(float)

    def __call__(cls, value: Any = 0.0) -> Any:
        return value * 1 if isinstance(value, Traced) and not value.is_constant else float(value)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, float)


def _import(*arguments: Any, **keywords: Any) -> Any:
    return _stand_in(builtins.__import__(*arguments, **keywords))


_BUILTINS = vars(builtins) | {
    "max": partial(_extreme, max, np.max),
    "min": partial(_extreme, min, np.min),
    "float": _FloatType("float", (), {}),
    "__import__": _import,
}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_users(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).partition(".")[0] not in ("numpy", "scipy", "sympy")


def rebound(value: Any, done: dict[int, Any] | None = None) -> Any:
    """A function with the stand-ins, in it and in the user's functions that it calls; any other value's stand-in."""
    done = {} if done is None else done
    if id(value) in done:
        return done[id(value)]
    if isinstance(value, partial):
        return partial(rebound(value.func, done), *value.args, **value.keywords)
    if isinstance(value, MethodType):
        return MethodType(rebound(value.__func__, done), value.__self__)
    if isinstance(getattr(value, "py_func", None), FunctionType):  # compiled by Numba
        return rebound(value.py_func, done)
    if isinstance(method := inspect.getattr_static(type(value), "__call__", None), FunctionType) and _is_users(method):
        return value if done else MethodType(rebound(method, done), value)  # inside a function, it may be used as data
    if not isinstance(value, FunctionType) or not _is_users(value):
        return _stand_in(value)

    namespace = value.__globals__ | {"__builtins__": _BUILTINS}
    cells = tuple(CellType() for _ in value.__closure__ or ())
    copy = done[id(value)] = FunctionType(value.__code__, namespace, value.__name__, value.__defaults__, cells)
    copy.__kwdefaults__ = value.__kwdefaults__
    for name in value.__globals__.keys() & _names(value.__code__):
        namespace[name] = rebound(value.__globals__[name], done)
    for cell, original in zip(cells, value.__closure__ or (), strict=True):
        if original != CellType():
            cell.cell_contents = rebound(original.cell_contents, done)
    return copy
