"""Drawing every figure that makes sense for a case or a sweep, into one folder."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.animation import Animation

from ldp.model.targets import Target
from ldp.plots import ensemble, fields, paths, sweeps, times, training
from ldp.plots.contents import Contents, ExitName
from ldp.plots.style import Drawings, use_style
from ldp.study.job import Job
from ldp.study.summary import tables

_OF_A_CASE: Sequence[Callable[[Contents], Drawings]] = (
    fields.phase_portrait,
    fields.quasipotential,
    fields.wkb_density,
    paths.paths,
    training.errors,
    training.loss,
    times.exit_time,
    times.survival,
    ensemble.density,
    ensemble.flux,
)


def draw(job: Job, folder: Path) -> None:
    """A PNG and a PDF of each figure, and a GIF of each animation."""
    use_style()
    folder.mkdir()
    frames = {name: _own_rows(frame, job.labels) for name, frame in tables(*job.inputs("summary")).items()}
    if "swept" in job.labels:
        _save(sweeps.sweep(frames, job.labels["swept"], job.record["exits"]), folder)
        return
    exits = [ExitName(name, file, Target(job.system, to)) for name, file, to in job.record["exits"]]
    contents = Contents(job.system, exits, frames, job.inputs())
    for figures in _OF_A_CASE:
        _save(figures(contents), folder)


def _own_rows(frame: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    wanted = {"system": labels["system"]} | {f"param_{k}": v for k, v in labels.get("parameters", {}).items()}
    return frame[(frame[list(wanted)] == pd.Series(wanted, dtype=object)).all(axis=1)]


def _save(drawings: Drawings, folder: Path) -> None:
    """A figure that cannot be drawn costs the user neither the other figures nor the answers."""
    try:
        for name, drawing in drawings:
            if isinstance(drawing, Animation):
                drawing.save(folder / f"{name}.gif", writer="pillow", fps=8, dpi=100)
                continue
            drawing.savefig(folder / f"{name}.png")
            drawing.set_layout_engine("none")
            drawing.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    except (ValueError, ArithmeticError, LookupError) as error:
        logging.getLogger("ldp").exception("a figure could not be drawn")
        with (folder / "not_drawn.txt").open("a", encoding="utf-8") as file:
            print(f"{getattr(drawings, '__name__', '')}: {error!r}", file=file)
