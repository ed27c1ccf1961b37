"""The disk cache of compiled kernels, which concurrent processes share.

Numba's own cache misses a change in a function that a kernel calls, fails on a damaged file, and lets every process
compile the same kernel at once. Here each build is one checksummed file, named by all that it depends on.
"""

import dis
import fcntl
import hashlib
import os
import pickle
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import platformdirs
from llvmlite import binding
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

# Seconds to wait for another process's build. Builds take a few, so one that takes longer has been suspended.
PATIENCE = 120.0
CHECKSUM_BYTES = 32


def digest(*parts: object) -> str:
    """A short name for the given content."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def _platform() -> str:
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    target = numba.config.CPU_NAME, numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    return digest(numba.__version__, sys.version, processor, target)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache
def _function_print(function: FunctionType) -> str:
    """The instructions, and every value that they read from outside. Comments and docstrings do not count.

    A module counts by its name alone, so kernels import what they use of this package by name.
    """
    parts: list[object] = [fingerprint(cell.cell_contents) for cell in function.__closure__ or ()]
    for code in _nested(function.__code__):
        constants = [None if c is function.__doc__ or isinstance(c, CodeType) else c for c in code.co_consts]
        names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        read = [fingerprint(function.__globals__.get(name)) for name in sorted(names)]
        parts.append((code.co_code, code.co_names, constants, read))
    return digest(parts)


def fingerprint(value: Any) -> str:
    """What compiled code takes from a value that it uses, in a form that is the same in every process."""
    if hasattr(value, "py_func"):
        return digest(fingerprint(value.py_func), fingerprint(value.targetoptions))
    if isinstance(value, numba.extending._Intrinsic):
        return fingerprint(value._defn)
    if isinstance(value, FunctionType) and value.__module__.startswith("ldp"):
        return _function_print(value)
    if isinstance(value, numba.types.NamedTuple | numba.types.NamedUniTuple):
        return digest(value.name, value.fields, fingerprint(tuple(value.types)))
    if isinstance(value, dict):
        return fingerprint(sorted(value.items()))
    if isinstance(value, set):
        return fingerprint(sorted(value))
    if isinstance(value, list | tuple):
        return digest(*map(fingerprint, value))
    if isinstance(value, FunctionType | ModuleType | type):
        return value.__name__
    return repr(value)


class KernelCache(NullCache):
    """The builds of one kernel. No fault of the disk is an error: the kernel is then compiled again."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    @property
    def cache_path(self) -> str:
        return os.environ.get("LDP_CACHE") or platformdirs.user_cache_dir("ldp")

    def file(self, arguments: tuple[Any, ...]) -> Path:
        build = digest(_platform(), fingerprint(self.kernel), fingerprint(arguments))
        return Path(self.cache_path) / f"{self.kernel.__name__}-{build}.bin"

    def _read(self, arguments: tuple[Any, ...]) -> bytes | None:
        try:
            content = self.file(arguments).read_bytes()
        except OSError:
            return None
        checksum, build = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        return build if hashlib.sha256(build).digest() == checksum else None

    def load_overload(self, arguments: tuple[Any, ...], context: Any) -> CompileResult | None:
        build = self._read(arguments)
        if build is None:
            return None
        try:
            reduced = pickle.loads(build)
        except (ImportError, AttributeError):  # the type of an argument has since moved
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *reduced)

    def save_overload(self, arguments: tuple[Any, ...], result: CompileResult) -> None:
        file = self.file(arguments)
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        build = dumps(result._reduce())
        try:
            draft.write_bytes(hashlib.sha256(build).digest() + build)
            draft.replace(file)
        except OSError:
            with suppress(OSError):
                draft.unlink()

    @contextmanager
    def turn(self, arguments: tuple[Any, ...]) -> Iterator[None]:
        """Wait while another process builds this kernel, and make others wait in turn, where locks are to be had."""
        with ExitStack() as held:
            if self._read(arguments) is None:
                with suppress(OSError):
                    path = self.file(arguments).with_suffix(".lock")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _lock(held.enter_context(path.open("ab")).fileno())
            yield


def _lock(descriptor: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            return fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            time.sleep(0.02)
