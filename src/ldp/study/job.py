"""One task of a frozen plan, run into a results folder."""

import shutil
import sys
from pathlib import Path

from ldp.engine.execution import Context, execute
from ldp.engine.files import atomically, remove_drafts
from ldp.engine.stores import FolderStore
from ldp.engine.tasks import Task
from ldp.study.freshness import MANIFEST, remove_old_figures, write_manifest
from ldp.study.frozen import thaw
from ldp.study.outputs import FIGURES, TABLES


def run_job(plan: str, results: str, output: str, threads: int) -> None:
    task = thaw(Path(plan))[output]
    store = FolderStore(Path(results))
    if task.stage in (TABLES, FIGURES):
        _write_folder(task, store, threads)
    else:
        execute(task, store, threads)
    if task.stage is TABLES:
        remove_old_figures(store.folder, task.settings["figures"])


def holds_gpu() -> bool:
    """If so, only the end of this process frees the card for the next job."""
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


def _write_folder(task: Task, store: FolderStore, threads: int) -> None:
    """The files are made aside and then moved in, the manifest last. Other files in the folder stay."""
    folder = store.folder / task.output
    remove_drafts(folder / MANIFEST)
    context = Context(task, store, threads)
    with atomically(folder / MANIFEST) as manifest:
        draft = manifest.with_suffix(".files.part")
        draft.mkdir()
        task.stage.function(context, draft)
        write_manifest(draft, task, context.provisional)
        (draft / MANIFEST).replace(manifest)
        for path in [path for path in draft.rglob("*") if path.is_file()]:
            place = folder / path.relative_to(draft)
            place.parent.mkdir(exist_ok=True)
            path.replace(place)
        shutil.rmtree(draft)
