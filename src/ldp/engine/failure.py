"""A numerical failure becomes a row of the tables. A fault of the machine does not: it may pass, so it is raised."""

import logging
import pickle
from collections.abc import Callable

import xarray as xr

_MACHINE_FAULTS = (OSError, MemoryError, ImportError, EOFError, pickle.PickleError, SystemError, RuntimeError)
"""Python reports a thread that cannot start as a RuntimeError, and torch so reports every fault of a device."""
_NUMERICAL_WORDS = ("singular", "converge", "linalg", "qhull", "recursion")
"""SciPy and torch raise RuntimeErrors for these too."""


class InputFailed(ArithmeticError):
    """A result that this one builds on is marked `failed`."""


def has_failed(result: xr.Dataset) -> bool:
    return "status" in result.variables and bool((result.variables["status"].values == "failed").any())


def required(result: xr.Dataset) -> xr.Dataset:
    if has_failed(result):
        raise InputFailed(result["note"].item())
    return result


def is_machine_fault(error: Exception) -> bool:
    if isinstance(error, RuntimeError) and any(word in repr(error).lower() for word in _NUMERICAL_WORDS):
        return False
    return isinstance(error, _MACHINE_FAULTS)


def failed(error: Exception) -> xr.Dataset:
    """The result that stands for a computation which raised `error`."""
    if isinstance(error, InputFailed):
        note = f"an earlier step failed: {error}"
    else:
        logging.getLogger("ldp").error("the computation failed", exc_info=error)
        note = f"{type(error).__name__}: {str(error)[:300]}. The log has the details; the other methods still answer"
    return xr.Dataset({"status": "failed", "note": note, "cause": "failure"})


def attempt(compute: Callable[[], xr.Dataset]) -> xr.Dataset:
    try:
        return compute()
    except Exception as error:
        if is_machine_fault(error):
            raise
        return failed(error)
