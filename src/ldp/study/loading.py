"""From a study file, or its contents, to checked cases."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ldp.model.errors import ModelError, within
from ldp.model.options import validated
from ldp.study.cases import Case, cases_of
from ldp.study.reading import Document
from ldp.study.schema import SAMPLERS, StudySpec, Sweep, SystemEntry, inherited
from ldp.study.values import count

MAX_JOBS = 100_000
MAX_NAME = 200


def load(path: Path, overrides: Mapping[str, Any] | None = None) -> list[Case]:
    """The cases of the study at `path`. A fault raises a ModelError that names the file, the line and the key."""
    document = Document(path)
    try:
        return cases_from(document.data | dict(overrides or {}), path.parent)
    except ModelError as error:
        raise document.located(error) from None


def cases_from(study: dict[str, Any], folder: Path) -> list[Case]:
    """The cases of a study given as data. A `model.py` is looked for in `folder`."""
    entries = {}
    for name, given in validated(StudySpec, study).systems.items():
        with within("systems", name):
            entries[name] = validated(SystemEntry, inherited(study, given))
            for label in (name, *entries[name].exits):
                if not label.strip() or len(label) > MAX_NAME or any(ord(letter) < 32 for letter in label):
                    raise ModelError(f"a name is one line of 1 to {MAX_NAME} characters, which {label[:40]!r} is not")
    if (jobs := sum(map(_job_count, entries.values()))) > MAX_JOBS:
        raise ModelError(
            f"this makes about {jobs:,} jobs, and the limit is {MAX_JOBS:,}; split the study", ("systems",)
        )
    cases = []
    for name, entry in entries.items():
        with within("systems", name):
            cases += cases_of(name, entry, folder)
    return cases


def _job_count(entry: SystemEntry) -> int:
    """Counted from the lists' lengths alone, so that a huge study is refused before any work on it."""
    points = math.prod(count(given.sweep) for given in entry.parameters.values() if isinstance(given, Sweep))
    runs = entry.training.recipes().values() if "learned" in entry.methods else ()
    networks = sum(len(run.n_points) * len(run.seeds) for run in runs)
    per_eps = ("pde" in entry.methods) + sum(getattr(entry, m).shards or 1 for m in SAMPLERS if m in entry.methods)
    per_exit = sum(1 + networks + per_eps * count(given.eps) for given in entry.exits.values())
    return points * (3 * networks + per_exit)
