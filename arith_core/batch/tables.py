"""A table as text for a terminal, and as CSV."""

from pathlib import Path
from typing import Any

import pandas as pd

from arith_core._files import write_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def format_table(table: pd.DataFrame) -> str:
    """Without the columns that are empty."""
    return table.dropna(axis="columns", how="all").map(_for_a_terminal).to_string(index=False)


def format_summary(summary: pd.DataFrame) -> str:
    """One block for each notebook."""
    groups = summary.groupby("notebook", sort=False)
    return "\n\n".join(f"{name}\n{format_table(rows.drop(columns=['notebook', 'point']))}" for name, rows in groups)


def _for_a_terminal(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    cells = [[_for_a_spreadsheet(value) for value in row] for row in table.itertuples(index=False)]
    safe = pd.DataFrame(cells, columns=[_for_a_spreadsheet(name) for name in table.columns], dtype=object)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def _for_a_spreadsheet(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
