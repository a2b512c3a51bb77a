"""What a sweep leaves behind: one table, and on request the recorded runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from arith_core import _ledger
from arith_core._files import write_text
from arith_core._locations import recorded_dir
from arith_core._settings import varying_settings
from arith_core.batch.sweep import Outcome


def _runs_of(outcome: Outcome) -> list[Any]:
    """Each once: a notebook may ask for a run again, and a killed sweep's process may outlive it."""
    first: dict[str, Any] = {}
    for run in _ledger.read(outcome.folder, "run"):
        first.setdefault(run["key"], run)
    return list(first.values())


def summarise(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each run of each point, with the settings that vary within its notebook."""
    runs = {outcome.folder: _runs_of(outcome) for outcome in outcomes}
    varying = {
        notebook: varying_settings(
            [run["config"] for other in outcomes if other.point.program == notebook for run in runs[other.folder]]
        )
        for notebook in {outcome.point.program for outcome in outcomes}
    }
    rows: list[dict[str, Any]] = []
    for outcome in outcomes:
        point = {"notebook": outcome.point.title, "point": outcome.point.name, "status": outcome.status}
        for run in runs[outcome.folder]:
            shown = [name for name in ("corpus", *varying[outcome.point.program]) if name in run["config"]]
            rows.append(
                point
                | {"run": run["key"], "source": run["source"]}
                | {name: run["config"][name] for name in shown}
                | run["metrics"]
                | {"cpu_seconds": run["cpu_seconds"]}
            )
        if outcome.cause or not runs[outcome.folder]:
            rows.append(
                point
                | {name: str(value) for name, value in outcome.point.varied.items()}
                | {"cause": outcome.cause or None}
            )
    return pd.DataFrame(rows, dtype=object)


def format_summary(summary: pd.DataFrame) -> str:
    """One block for each notebook, without the columns that it does not use."""

    def cell(value: Any) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    blocks = []
    for notebook, rows in summary.groupby("notebook", sort=False):
        shown = rows.drop(columns=["notebook", "point"]).dropna(axis="columns", how="all")
        blocks.append(f"{notebook}\n{shown.map(cell).to_string(index=False)}")
    return "\n\n".join(blocks)


def write_summary(summary: pd.DataFrame, path: Path) -> None:
    def as_text(value: Any) -> Any:
        # A spreadsheet would run a text that starts like a formula.
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    cells = [[as_text(value) for value in row] for row in summary.itertuples(index=False)]
    table = pd.DataFrame(cells, columns=[as_text(name) for name in summary.columns], dtype=object)
    write_text(path, table.to_csv(index=False, lineterminator="\n"))


def record_runs(outcomes: Sequence[Outcome]) -> list[Path]:
    """Copy the runs that the points trained or found in the user's store into the project's records."""
    written = []
    for outcome in outcomes:
        for run in _runs_of(outcome):
            if run["source"] != "recorded":
                name = f"{run['key']}.json"
                write_text(recorded_dir() / name, (Path(run["store"]) / name).read_text(encoding="utf-8"))
                written.append(recorded_dir() / name)
    return written
