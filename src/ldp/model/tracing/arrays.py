"""An array of symbols that NumPy treats as one of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from numpy.lib.mixins import NDArrayOperatorsMixin

from ldp.model.tracing import operations
from ldp.model.tracing.operations import CONDITIONS, Untraceable

_METHODS = ("sum", "prod", "mean", "max", "min", "any", "all", "dot", "clip", "cumsum", "squeeze", "trace", "repeat")


class Traced(NDArrayOperatorsMixin):
    """`entries` is an array of objects: SymPy expressions, conditions and plain numbers. A scalar has no axes."""

    _op_priority = 100.0  # SymPy then leaves `expression * traced` to this class
    dtype = np.dtype(float)

    def __init__(self, entries: Any) -> None:
        self.entries = np.asarray(untraced(entries), dtype=object)

    @property
    def is_constant(self) -> bool:
        return not any(getattr(entry, "free_symbols", None) for entry in self.entries.flat)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.is_constant:
            return self.entries.astype(dtype or float)
        if dtype not in (None, object):
            raise _not_a_number()
        return self.entries

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **keywords: Any) -> Any:
        if _are_constant(inputs):
            result = getattr(ufunc, method)(*_numbers(inputs), **keywords)
        elif ufunc is np.matmul:
            result = operations.matmul(*untraced(inputs))
        else:
            result = getattr(operations.elementwise(ufunc), method)(*untraced(inputs), **keywords)
        if out is None or not (isinstance(out[0], Traced) and out[0].ndim):  # `u += x` then makes a new u
            return wrapped(result)
        out[0][...] = wrapped(result)
        return out[0]

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, keywords: Any) -> Any:
        return applied(function, *arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size"):
            return getattr(self.entries, name)
        if name in ("T", "real"):
            return Traced(getattr(self.entries, name))
        if name in ("copy", "reshape", "ravel", "flatten", "transpose", "item"):
            return lambda *arguments: Traced(getattr(self.entries, name)(*arguments))
        if name in _METHODS:
            return partial(applied, getattr(np, name), self)
        if name.startswith(("_", "is_")) or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute '{name}'")
        raise operations.unknown(f"the method .{name}")

    def astype(self, _: Any) -> "Traced":
        return self * 1

    def tolist(self) -> Any:
        return [part.tolist() for part in self] if self.ndim else self

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator["Traced"]:
        return map(Traced, self.entries)

    def __getitem__(self, index: Any) -> "Traced":
        if not _are_constant(index):
            raise Untraceable("indexing by a comparison of the variables cannot be traced; use np.where")
        return Traced(self.entries[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        if not _are_constant(index):
            self.entries[...] = untraced(np.where(index, value, self))
        else:
            self.entries[index] = untraced(value)

    def __bool__(self) -> bool:
        if not self.is_constant:
            raise Untraceable(
                "a decision by `if`, `while`, `and`, `or`, `not` or a chained comparison cannot be traced, as it "
                "follows only one branch; use np.where, and join comparisons with & and |"
            )
        return bool(self.entries)

    def __float__(self) -> float:
        if not self.is_constant:
            raise _not_a_number()
        return float(self.entries.item())

    def __int__(self) -> int:
        return int(float(self))

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def _sympy_(self) -> sp.Basic:
        if self.ndim:
            raise sp.SympifyError("an array stands where SymPy needs one expression")
        return operations.symbolic(self.entries.item())


def _not_a_number() -> Untraceable:
    return Untraceable(
        "a conversion to a plain number, as by int() or by storing in an array made elsewhere, cannot be traced; "
        "leave it out, or make the array with np.zeros_like(x)"
    )


def untraced(value: Any) -> Any:
    """With the entries in place of every traced array, in lists too."""
    if isinstance(value, Traced):
        return value.entries[()] if not value.ndim else value.entries
    return type(value)(map(untraced, value)) if type(value) in (list, tuple) else value


def wrapped(result: Any) -> Any:
    """Arrays of floats become traced too, so that symbols can be stored in them."""
    if type(result) in (list, tuple):
        return type(result)(map(wrapped, result))
    is_array = isinstance(result, np.ndarray) and result.dtype.kind in "fO"
    return Traced(result) if is_array or isinstance(result, (sp.Expr, *CONDITIONS)) else result


def _are_constant(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = Traced(value)
    if isinstance(value, list | tuple):
        return all(map(_are_constant, value))
    return value.is_constant if isinstance(value, Traced) else not getattr(value, "free_symbols", None)


def _numbers(value: Any) -> Any:
    if isinstance(value, Traced):
        return np.asarray(value)
    return type(value)(map(_numbers, value)) if type(value) in (list, tuple) else value


def applied(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Any function of NumPy's, on traced arrays or on lists of them."""
    if _are_constant([arguments, *keywords.values()]):
        return wrapped(function(*_numbers(arguments), **{key: _numbers(value) for key, value in keywords.items()}))
    keywords = {key: untraced(value) for key, value in keywords.items() if key != "dtype"}
    if function in (np.array, np.asarray, np.asanyarray):
        return Traced(function(untraced(arguments[0]), dtype=object, **keywords))
    try:
        return wrapped(operations.ARRAY_FUNCTIONS.get(function, function)(*untraced(arguments), **keywords))
    except (TypeError, AttributeError, np.linalg.LinAlgError):
        raise operations.unknown(f"{function.__module__.replace('numpy', 'np')}.{function.__name__}") from None
