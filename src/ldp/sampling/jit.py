"""Numba's settings, and the disk cache that concurrent jobs share.

Numba notices a change only in a function's own file, and two processes may clash when they save different builds of
one function. So each folder of the cache is named by a hash of all that its builds depend on: the sources, Numba and
the processor. With one signature per function, racing writers then save the same thing, and each does so atomically.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding

# Fused multiply-add and reciprocals only: NaN and infinity keep their meaning, and sums keep their order.
ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}


def digest(*parts: str | bytes) -> str:
    """A short name for the given content."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def _build(uses: tuple[str, ...]) -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *map(Path, uses)]
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return digest(numba.__version__, *processor, *(path.read_bytes() for path in sources))


def cache_folder(uses: Sequence[str] = ()) -> Path:
    """Where code is kept that depends on the modules beside this one, and on the files `uses`."""
    return Path(os.environ.get("LDP_CACHE") or platformdirs.user_cache_dir("ldp")) / _build(tuple(uses))


@contextmanager
def cached_in(folder: Path) -> Iterator[None]:
    """Functions decorated within this block are cached in `folder`; the caller's own Numba code is left alone."""
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any] | None = None, *, uses: Sequence[str] = (), **options: Any) -> Any:
    """`numba.njit`, cached on disk and free of the GIL. Call each kernel with one signature only.

    `uses` lists the files, outside this folder and other than its own, whose kernels it calls.
    """
    if function is None:
        return partial(kernel, uses=uses, **options)
    with cached_in(cache_folder(uses)):
        return numba.njit(function, cache=True, nogil=True, **ARITHMETIC, **options)


# A scalar function that becomes part of its caller's loop, which can then be vectorised.
inline = kernel(forceinline=True)
# The same for a function that is built for several types, and so is not cached by itself.
generic: Any = numba.njit(forceinline=True, **ARITHMETIC)
