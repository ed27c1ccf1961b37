"""The one rule for what reruns: a task's output is fresh if it is whole, bears the task's digest, and did not fail.

A NetCDF file says so in its attributes. A folder of tables or figures says so in a manifest of its files.
"""

import hashlib
import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ldp.engine import netcdf
from ldp.engine.tasks import Task

MANIFEST = ".manifest.json"


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_manifest(folder: Path, task: Task, provisional: bool) -> None:
    files = {str(path.relative_to(folder)): _checksum(path) for path in folder.rglob("*") if path.is_file()}
    (folder / MANIFEST).write_text(json.dumps({"digest": task.digest, "provisional": provisional, "files": files}))


def marks(path: Path) -> dict[str, Any]:
    """What an output says of itself; nothing if it is missing or damaged."""
    try:
        if path.suffix == ".nc":
            return netcdf.attributes(path)
        manifest = json.loads((path / MANIFEST).read_bytes())
        whole = all(_checksum(path / name) == checksum for name, checksum in manifest["files"].items())
        return manifest if whole else {}
    except (OSError, ValueError):
        return {}


def is_fresh(task: Task, results: Path) -> bool:
    found = marks(results / task.output)
    return found.get("digest") == task.digest and not found.get("provisional")


def remove_old_figures(results: Path, current: Collection[str]) -> None:
    """Those of systems and sweeps that have left the study. A folder without a manifest is the user's own."""
    for manifest in results.glob(f"figures/*/{MANIFEST}"):
        if str(manifest.parent.relative_to(results)) not in current:
            shutil.rmtree(manifest.parent)
