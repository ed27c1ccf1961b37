"""The answers as people read them, in a terminal or a notebook."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]

MOST_ROWS = 60
_NOTE_WIDTH = 120


def answers_text(answers: Rows) -> str:
    lines, notes = _shown(answers)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip() for line in lines]
    return "\n".join([*table, *(textwrap.fill(note, _NOTE_WIDTH, subsequent_indent="    ") for note in notes)])


def answers_html(answers: Rows) -> str:
    (header, *lines), notes = _shown(answers)

    def row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row(line, "td") for line in lines)
    table = f"<table><thead>{row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    return table + "".join(f"<p>{html.escape(note)}</p>" for note in notes)


def _shown(answers: Rows) -> tuple[list[list[str]], list[str]]:
    """The cells of the header and of each row; and the notes that the rows refer to by number."""
    shown = answers[:MOST_ROWS]
    swept = [name for name in answers[0] if name.startswith("param_")]
    direct = ["tau_direct", "detour_chance"] * any(_digits(row.get("tau_direct", ""), 4) for row in shown)
    notes = list(dict.fromkeys(row["note"] for row in shown if row["note"]))
    names = [name.removeprefix("param_") for name in swept]
    lines = [["system", *names, "exit", "eps", "tau", "error", *direct, "method", "agreement", "status"]]
    for row in shown:
        error = _digits(100 * _number(row["rel_error"]), 2)
        status = f"{row['status']} ({notes.index(row['note']) + 1})" if row["note"] else row["status"]
        place = [row["system"], *(_digits(row[name], 4) for name in swept), row["exit"], _digits(row["eps"], 4)]
        time = _time(row) and f"{_time(row)} {row.get('time_unit', '')}".strip()
        values = [time, error and f"{error}%", *(_digits(row[name], 3) for name in direct)]
        lines.append([*place, *values, row["method"], row["agreement"], status])
    numbered = [f"({number}) {note}" for number, note in enumerate(notes, start=1)]
    more = len(answers) - len(shown)
    return lines, numbered + [f"{more} more answers are in the table `answers`."] * bool(more)


def _number(cell: Any) -> float:
    """From a frame, or from a CSV file, where a missing value is empty."""
    return math.nan if cell == "" else float(cell)


def _digits(cell: Any, count: int) -> str:
    return "" if math.isnan(value := _number(cell)) else f"{value:.{count}g}"


def _time(row: Mapping[str, Any]) -> str:
    """tau, to the digits that its error leaves meaning in, even past the largest float."""
    error, logarithm = _number(row["rel_error"]), _number(row["log10_tau"])
    count = 4 if math.isnan(error) else min(max(math.ceil(-math.log10(min(max(error, 1e-9), 1))) + 1, 2), 7)
    if math.isfinite(_number(row["tau"])) or not math.isfinite(logarithm):
        return _digits(row["tau"], count)
    exponent, fraction = divmod(logarithm, 1)
    return f"{10**fraction:.{count - 1}f}e+{exponent:.0f}"
