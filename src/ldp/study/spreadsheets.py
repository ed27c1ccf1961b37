"""Tables as CSV files."""

from pathlib import Path

import pandas as pd

from ldp.study.netcdf import atomically

_COUNTS = ("paths", "n_points", "seed", "seeds")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Numbers keep every digit. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.astype({name: "Int64" for name in _COUNTS if name in table})
    with atomically(path) as draft:
        table.replace(r"^(\s*[-=+@])", r"'\1", regex=True).to_csv(draft, index=False, encoding="utf-8")
