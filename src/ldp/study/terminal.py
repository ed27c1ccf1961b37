"""What `ldp check` and `ldp run` print."""

import csv
import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from ldp.model.fixed_points import point_text
from ldp.study.cases import Case
from ldp.study.plan import Plan

MOST_ROWS = 60
_MOST_LINES = 12
_GUARD = re.compile(r"^'(?=\s*[-=+@])")  # what keeps a spreadsheet from running a name


def describe(cases: Sequence[Case]) -> str:
    """Each system as it was understood, and the number of jobs of each kind."""
    lines = []
    for name, group in groupby(cases, key=lambda case: case.name):
        members = list(group)
        anchor = next(case for case in members if case.anchor)
        equations = repr(anchor.system).splitlines()
        if len(equations) > _MOST_LINES:
            equations[_MOST_LINES - 3 : -2] = ["..."]
        lines += [name, *(f"  {textwrap.shorten(line, 400, placeholder=' ...')}" for line in equations)]
        for exit_name, given in anchor.exits.items():
            assert given.target is not None
            centre = given.target.centre
            to = repr(given.target) if centre is None else f"the stable state at {point_text(centre)}"
            lines.append(f"  exit {exit_name}: to {to}; eps = {_some(given.eps)}")
        for key in anchor.swept:
            lines.append(f"  sweep of {key}: {_some(sorted({case.swept[key] for case in members}))}")
        if ended := sum(case.system is None for case in members):
            lines.append(f"  the attractor does not exist at {ended} of the sweep's {len(members)} points")
        lines += [f"  methods: {', '.join(anchor.entry.methods)}", ""]
    jobs = Counter(job.rule for job in Plan(cases).jobs.values())
    return "\n".join([*lines, f"{jobs.total()} jobs: {', '.join(f'{n} {rule}' for rule, n in jobs.items())}"])


def _some(values: Sequence[float]) -> str:
    texts = [f"{value:.6g}" for value in values]
    return ", ".join(texts if len(texts) <= _MOST_LINES else [*texts[:3], "...", f"{texts[-1]} ({len(texts)} values)"])


def show_answers(out: Path) -> bool:
    """Print the answers and any failures. False if a row has failed."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 160
    answers = _rows(out, "answers")
    shown = answers[:MOST_ROWS]
    swept = [name for name in answers[0] if name.startswith("param_")]
    notes = list(dict.fromkeys(row["note"] for row in shown if row["note"]))
    names = [
        "system",
        *(name.removeprefix("param_") for name in swept),
        "exit",
        "eps",
        "tau",
        "error",
        "method",
        "agreement",
        "status",
    ]
    table = Table(
        *(Column(name, overflow="fold") for name in names), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    for row in shown:
        values = [row[name] and f"{float(row[name]):.4g}" for name in (*swept, "eps")]
        error = row["rel_error"] and f"{100 * float(row['rel_error']):.2g}%"
        status = row["status"] + (f" ({notes.index(row['note']) + 1})" if row["note"] else "")
        table.add_row(
            row["system"],
            *values[:-1],
            row["exit"],
            values[-1],
            _time(row),
            error,
            row["method"],
            row["agreement"],
            status,
        )
    console.print(table)
    for number, note in enumerate(notes, start=1):
        console.print(f"({number}) {note}")
    failed = [row for name in ("exit_times", "networks") for row in _rows(out, name) if row["status"] == "failed"]
    for row in failed[:MOST_ROWS]:
        console.print(f"Failed: {row['system']}, exit {row['exit']}, {row.get('method', 'a network')}: {row['note']}")
    more = f"{len(answers) - len(shown)} more answers, and all" if len(answers) > len(shown) else "All"
    console.print(f"{more} tables are in {out / 'tables'}; figures are in {out / 'figures'}.")
    return not failed


def _rows(out: Path, table: str) -> list[dict[str, str]]:
    with (out / "tables" / f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return [{key: _GUARD.sub("", cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def _time(row: dict[str, str]) -> str:
    """tau, to the digits that its error leaves meaning in, even past the largest float."""
    if not row["log10_tau"]:
        return ""
    error = float(row["rel_error"] or "0.005")
    digits = min(max(math.ceil(-math.log10(max(error, 1e-9))) + 1, 2), 7)
    if math.isfinite(tau := float(row["tau"])):
        return f"{tau:.{digits}g}"
    exponent, fraction = divmod(float(row["log10_tau"]), 1)
    return f"{10**fraction:.{digits - 1}f}e+{exponent:.0f}"
