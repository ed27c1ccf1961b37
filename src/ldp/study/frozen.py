"""A run's tasks as a file. Workers and cluster jobs read that, so no later edit or second run can change them."""

import json
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from ldp.engine.digests import digest
from ldp.engine.files import atomically
from ldp.engine.tasks import Resources, Task
from ldp.study.outputs import ALL_STAGES

FOLDER = Path(".snakemake", "ldp")
"""Within the folder that Snakemake works in."""


def freeze(tasks: dict[str, Task], workdir: Path) -> Path:
    """The file's path within `workdir`. It is named after its contents."""
    entries = [
        {
            "stage": task.stage.name,
            "output": task.output,
            "labels": task.labels,
            "settings": task.settings,
            "inputs": [source.output for source in task.inputs],
            "hints": [source.output for source in task.hints],
            "resources": asdict(task.resources),
            "group": task.group,
            "code": task.code,
        }
        for task in tasks.values()
    ]
    text = json.dumps(entries)
    path = FOLDER / f"plan-{digest(text)}.json"
    with atomically(workdir / path) as draft:
        draft.write_text(text, encoding="utf-8")
    return path


@lru_cache(maxsize=8)
def thaw(path: Path) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for entry in json.loads(path.read_bytes()):
        entry["stage"] = ALL_STAGES[entry["stage"]]
        entry["resources"] = Resources(**entry["resources"])
        for key in ("inputs", "hints"):
            entry[key] = [tasks[output] for output in entry[key]]
        entry["planned_code"] = entry.pop("code")
        tasks[entry["output"]] = Task(**entry)
    return tasks
