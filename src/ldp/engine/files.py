"""Files that appear whole or not at all, and names that are safe in any path."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ldp.engine.digests import digest


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only once the block has succeeded and the data are on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield draft
        descriptor = os.open(draft, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        _remove(draft)


def remove_drafts(path: Path) -> None:
    """Those that a killed run has left."""
    for draft in path.parent.glob(f".{path.name}.*.part"):
        _remove(draft)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    else:
        draft.unlink(missing_ok=True)


def file_name(name: str, others: Iterable[str]) -> str:
    """`name` if it is safe in any path, pattern or file system; otherwise its safe letters and a short hash."""
    twins = sum(other.casefold() == name.casefold() for other in others) > 1
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name) and not twins:
        return name
    return "_".join([*re.findall(r"[A-Za-z0-9]+", name[:40]), digest(name)[:8]])
