"""The identities of the project's recorded runs, in one file beside their folder.

It gives a probe to the records that have none, and names the source that all of them were last checked against. So
loading a recorded run takes no probe, unless the package has been edited.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from arith_core.training.identity.check import Identity


def index_path(recorded: Path) -> Path:
    return recorded.with_name(f"{recorded.name}.identities.json")


def read_index(recorded: Path) -> dict[str, Any]:
    """`sources` has a digest for each study package, and `runs` an identity for each name."""
    path = index_path(recorded)
    return _read(path, path.stat().st_mtime_ns) if path.exists() else {"sources": {}, "runs": {}}


@lru_cache(maxsize=2)
def _read(path: Path, _time_of_change: int) -> dict[str, Any]:
    index: dict[str, Any] = json.loads(path.read_bytes())
    return index


def indexed_identity(recorded: Path, name: str, package: str, kept: Identity | None) -> Identity | None:
    """`kept` is the record's own. If that is not the indexed one, the run has been recorded anew since."""
    index = read_index(recorded)
    indexed = index["runs"].get(name)
    if indexed is None or (kept and kept.get("probe") != indexed["probe"]):
        return kept
    return {**indexed, "source": index["sources"].get(package)}
