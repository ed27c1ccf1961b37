"""Drawing every figure that makes sense for a case or a sweep, into one folder."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.animation import Animation

from ldp.engine.case_results import CaseResults
from ldp.model.system import System
from ldp.plots import ensemble, fields, paths, sweeps, times, training
from ldp.plots.style import Drawings, use_style

_OF_A_CASE: Sequence[Callable[[CaseResults], Drawings]] = (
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


def save_case(case: CaseResults, folder: Path, threads: int = 1) -> None:
    """A PNG and a PDF of each figure, and a GIF of each animation, in the existing `folder`."""
    use_style()
    for figures in _OF_A_CASE:
        _save(figures(case), folder)


def save_sweep(
    system: System, tables: dict[str, pd.DataFrame], swept: Sequence[str], exits: Sequence[Sequence[str]], folder: Path
) -> None:
    """`tables` hold this system's rows only, and `exits` each exit's name and the name of its files."""
    use_style()
    _save(sweeps.sweep(tables, swept, exits), folder)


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
