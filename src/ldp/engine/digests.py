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


def _imports(code: str) -> Iterator[tuple[list[str], set[Path]]]:
    """For each import of the library's modules in `code`, at its top or inside a function: its names and its files."""
    for plain, package, members in _IMPORT.findall(code):
        names = re.findall(r"\w+", members)
        yield names, _files([plain or package, *(f"{package}.{name}" for name in names)])


@cache
def _imported(code: str) -> frozenset[Path]:
    return frozenset(path for _, paths in _imports(code) for path in paths)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def sources(function: Callable[..., Any]) -> set[Path]:
    """The module of `function`, and every module that it and the functions beside it that it calls can reach.

    What the rest of its module imports is left out: that serves the planning, and other stages.
    """
    home = Path(inspect.getfile(function))
    functions = [function]
    used: set[str] = set()
    for caller in functions:
        names = set(_names(caller.__code__)) - used
        used |= names
        beside = (caller.__globals__.get(name) for name in names)
        functions += [each for each in beside if inspect.isfunction(each) and each.__module__ == function.__module__]

    fresh = {_EXECUTION}.union(*(paths for names, paths in _imports(_code(home)) if used.intersection(names)))
    modules = {home}
    while fresh := fresh - modules:
        modules |= fresh
        fresh = {path for source in fresh for path in _imported(_code(source))}
    return modules


@cache
def code_digest(function: Callable[..., Any]) -> str:
    """Changes with the code that `function` runs, and not with its comments, its dates or its place on disk."""
    return digest(sorted(map(_code, sources(function))))
