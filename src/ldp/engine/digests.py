"""Content hashes: of settings, for reruns and random streams, and of the code that a task runs."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from ldp.locations import PACKAGE

_IMPORT = re.compile(r"^\s*(?:import (ldp[\w.]*)|from (ldp[\w.]*) import (\([^)]*\)|.*))", re.MULTILINE)
_PROSE_OR_STRING = re.compile(
    r'''(?P<prose>(?<![(\[,=]\n)^[ ]*""".*?"""|[ ]*\#[^\n]*)|""".*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'''',
    re.MULTILINE | re.DOTALL,
)
_EXECUTION = PACKAGE / "engine" / "execution.py"


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def stream_seed(*key: Any) -> int:
    """The seed of the task named by `key`: fixed by its values, never by a position in a list."""
    return int(digest(*key)[:15], 16)


def without_prose(source: str) -> str:
    """Python source less its comments, docstrings and blank lines. Parsing it would take twenty times as long."""
    code = _PROSE_OR_STRING.sub(lambda match: "" if match["prose"] else match[0], source)
    return "\n".join(line for line in code.splitlines() if line.strip())


@cache
def _code(path: Path) -> str:
    return without_prose(path.read_text(encoding="utf-8"))


def _files(modules: list[str]) -> set[Path]:
    paths = (PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in modules if name.startswith("ldp."))
    return {path for path in paths if path.is_file()}


@cache
def _imported(code: str) -> frozenset[Path]:
    """The library's modules that `code` imports, at its top or inside a function."""
    modules = []
    for plain, package, members in _IMPORT.findall(code):
        modules += [plain or package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))]
    return frozenset(_files(modules))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def sources(function: Callable[..., Any]) -> tuple[list[str], set[Path]]:
    """The code of `function` and of those beside it that it calls; and every module that they can reach."""
    functions = [function]
    modules = {_EXECUTION}
    for caller in functions:
        for used in (caller.__globals__.get(name) for name in _names(caller.__code__)):
            home = used.__name__ if inspect.ismodule(used) else getattr(used, "__module__", "")
            if home != function.__module__ or not inspect.isfunction(used):
                modules |= _files([home] if callable(used) or inspect.ismodule(used) else [])
            elif used not in functions:
                functions.append(used)
    texts = [without_prose(inspect.getsource(each)) for each in functions]
    fresh = modules.union(*map(_imported, texts))
    while fresh:
        modules |= fresh
        fresh = {path for source in fresh for path in _imported(_code(source))} - modules
    return texts, modules


@cache
def code_digest(function: Callable[..., Any]) -> str:
    """Changes with the code that `function` runs, and not with its comments, its dates or its place on disk."""
    texts, modules = sources(function)
    return digest(sorted([*texts, *map(_code, modules)]))
