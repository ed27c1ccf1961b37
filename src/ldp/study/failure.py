"""A numerical failure becomes a row of the tables. A fault of the machine does not: it may pass, so it is raised."""

import logging
from collections.abc import Callable

import xarray as xr


class InputFailed(ArithmeticError):
    """A result that this one builds on is marked `failed`."""


def has_failed(result: xr.Dataset) -> bool:
    return "status" in result and result["status"].item() == "failed"


def required(result: xr.Dataset) -> xr.Dataset:
    if has_failed(result):
        raise InputFailed(result["note"].item())
    return result


def attempt(compute: Callable[[], xr.Dataset]) -> xr.Dataset:
    try:
        return compute()
    except (OSError, MemoryError, ImportError):
        raise
    except InputFailed as error:
        note = f"an earlier step failed: {error}"
    except Exception as error:
        if "memory" in str(error).lower():  # torch reports exhausted memory as a RuntimeError
            raise
        logging.getLogger("ldp").exception("the computation failed")
        note = f"{type(error).__name__}: {str(error)[:300]}. The log has the details; the other methods still answer"
    return xr.Dataset({"status": "failed", "note": note})
