"""Tables as CSV files, and as pages for the report."""

from pathlib import Path

import pandas as pd

from ldp.engine.questions.registry import TABLES

_WHOLE = {name for table in TABLES.values() for name, column in table.columns.items() if column.whole}
_PAGE = """<!doctype html>
<meta charset="utf-8">
<style>
table { border-collapse: collapse; font: 14px sans-serif; }
th, td { border-bottom: 1px solid #ddd; padding: 4px 10px; text-align: left; vertical-align: top; }
th { background: #f4f4f4; position: sticky; top: 0; }
td:last-child { min-width: 16em; }
</style>
"""


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.astype({name: "Int64" for name in _WHOLE if name in table})
    table.replace(r"^(\s*[-=+@])", r"'\1", regex=True).to_csv(path, index=False, encoding="utf-8")


def write_html(table: pd.DataFrame, path: Path) -> None:
    """With units in the headings."""
    table = table.rename(columns={name: f"{name} ({unit})" for name, unit in table.attrs.get("units", {}).items()})
    page = table.to_html(index=False, border=0, na_rep="", float_format="{:.6g}".format, justify="left", escape=True)
    path.parent.mkdir(exist_ok=True)
    path.write_text(_PAGE + page, encoding="utf-8")
