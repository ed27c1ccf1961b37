"""How Numba compiles the samplers' code, so that a first run is quick.

Left to itself, Numba optimises each function and turns it into machine code, then does both again inside every caller,
and again for each literal argument. Here only the kernels that Python calls go that far.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from ldp.sampling.kernel_cache import KernelCache

# Fused multiply-add and reciprocals only: NaN and infinity keep their meaning, and sums keep their order.
OPTIONS: dict[str, Any] = {
    "nopython": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


class _KernelCode(JITCodeLibrary):
    """Code that is optimised as a whole, once its parts are linked in, and not function by function as well."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _PartCode(_KernelCode):
    """Instructions that wait to be linked into a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelCode(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _PartCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _PartCode(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        handle = object()  # callers look a function up by its entry point, and a part has none
        self.state.targetctx.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """The compiler makes so many objects that Python's collector would take an eighth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Function(CPUDispatcher):
    """A literal argument counts as any other value of its type."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template([types.unliteral(argument) for argument in args], kws)


class _Kernel(_Function):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, {}, OPTIONS | options, _KernelCompiler)
        self._cache = KernelCache(self)

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, self._cache.turn(sig), _collector_paused():
            return super().compile(sig)


class _Part(_Function):
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, {}, OPTIONS | options | {"no_cpython_wrapper": True}, _PartCompiler)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result

    @cached_property
    def _alone(self) -> _Kernel:
        return _Kernel(self.py_func)

    def __call__(self, *arguments: Any) -> Any:
        return self._alone(*arguments)


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It is cached on disk, and runs free of the GIL."""
    return _Kernel(function, nogil=True)


def part(function: Callable[..., Any]) -> Any:
    """A function that kernels call. It is compiled within them, and by itself only if Python calls it too."""
    return _Part(function)


def inline(function: Callable[..., Any]) -> Any:
    """A part that makes no arrays and is merged into its caller's loop, which can then be vectorised."""
    return _Part(function, forceinline=True, _nrt=False)


@cache
def _as_c_function(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    compiled = _Kernel(function, no_cpython_wrapper=True, no_cfunc_wrapper=False, _nrt=False)
    compiled.compile(arguments)
    return compiled


def c_address(function: Callable[..., Any], arguments: tuple[Any, ...]) -> int:
    """The address of the function, compiled to be called as one of C's. It is valid for the life of the process."""
    result = _as_c_function(function, arguments).overloads[arguments]
    return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)
