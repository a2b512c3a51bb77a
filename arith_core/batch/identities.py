"""Rewrite the index of the recorded runs' identities: `make identities`.

It takes every record's probe with the present code. A probe that no longer agrees means that an edit has changed what
that run would train; then nothing is written, and the run must be recorded anew, or the edit undone.
"""

import json
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from arith_core._files import write_text
from arith_core._locations import recorded_dir
from arith_core.batch.presets import PRESETS, preset_class
from arith_core.training.identity.check import Present
from arith_core.training.identity.index import index_path, read_index
from arith_core.training.identity.probe import Probe
from arith_core.training.identity.source import STUDY_PACKAGES, source_digest
from arith_core.training.record import read_record


def refresh(recorded: Path) -> list[str]:
    """The names of the runs that the present code would no longer train."""
    known = read_index(recorded)["runs"]
    identities: dict[str, Any] = {}
    changed = []
    for path in tqdm(sorted(recorded.glob("*.json")), unit="record", disable=None):
        record = read_record(path)
        earlier = record.get("identity") or known.get(path.stem)
        if record["study"] not in PRESETS or "class" in record or "own_code" in (earlier or {}):
            continue  # a notebook's own code, which is probed whenever that notebook runs
        present = Present(preset_class(record["study"])(**record["config"]))
        if earlier and not present.probe.agrees_with(Probe(*earlier["probe"])):
            changed.append(path.stem)
        identities[path.stem] = {"probe": earlier["probe"] if earlier else present.probe}
    if not changed:
        _write(index_path(recorded), identities)
    return changed


def _write(path: Path, identities: dict[str, Any]) -> None:
    sources = json.dumps({package: source_digest(package) for package in STUDY_PACKAGES})
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(identity)}" for name, identity in identities.items())
    write_text(path, f'{{"sources": {sources},\n"runs": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    if names := refresh(recorded_dir()):
        sys.exit(f"The present code would train these {len(names)} runs differently: {' '.join(names)}")
