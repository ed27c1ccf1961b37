"""Content hashes: of settings, for reruns and random streams, and of the code that a job runs."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from ldp.locations import BUNDLE, PACKAGE

_IMPORT = re.compile(r"^\s*(?:import (ldp[\w.]*)|from (ldp[\w.]*) import (\([^)]*\)|.*))", re.MULTILINE)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def stream_seed(*key: Any) -> int:
    """The seed of the job named by `key`: fixed by its values, never by a position in a list."""
    return int(digest(*key)[:15], 16)


@cache
def _imported(source: Path) -> frozenset[Path]:
    """The library's modules that `source` imports, at its top or inside a function."""
    names = []
    for plain, package, members in _IMPORT.findall(source.read_text(encoding="utf-8")):
        names += [plain or package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))]
    paths = (PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in names)
    return frozenset(path for path in paths if path.is_file())


def sources(script: str) -> list[Path]:
    """The script of a rule, and every module of the library that it can reach."""
    found, fresh = set(), {BUNDLE / "scripts" / f"{script}.py"}
    while fresh:
        found |= fresh
        fresh = {path for source in fresh for path in _imported(source)} - found
    return sorted(found)


@cache
def code_digest(script: str) -> str:
    """Changes with the text of the code that `script` runs, and not with its dates or its place on disk."""
    return digest(sorted(path.read_text(encoding="utf-8") for path in sources(script)))
