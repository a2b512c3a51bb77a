"""`arith sweep --record`: the user's runs become the project's records."""

from pathlib import Path

from arith_core import _ledger
from arith_core._files import write_text
from arith_core._locations import recorded_dir
from arith_core.batch.point import Outcome


def record_runs(outcome: Outcome) -> list[Path]:
    """Copy the runs that the point trained, or found in the user's store."""
    written = []
    for run in _ledger.runs(outcome.folder):
        stored = Path(run["store"]) / f"{run['key']}.json"
        if run["source"] != "recorded" and stored.exists():
            written.append(recorded_dir() / stored.name)
            write_text(written[-1], stored.read_text(encoding="utf-8"))
    return written
