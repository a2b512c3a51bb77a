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
from arith_core.batch.parameters import read_notebook
from arith_core.batch.presets import PRESETS, preset_class
from arith_core.training import Config
from arith_core.training.identity.check import Present
from arith_core.training.identity.index import index_path, read_index
from arith_core.training.identity.probe import Probe
from arith_core.training.identity.source import STUDY_PACKAGES, source_digest
from arith_core.training.record import read_record


def refresh(recorded: Path) -> list[str]:
    """The names of the runs that the present code would no longer train."""
    known = read_index(recorded)["runs"]
    studies = {name: preset_class(name) for name in PRESETS} | _notebook_studies(recorded.parents[1] / "notebooks")
    identities: dict[str, Any] = {}
    changed = []
    for path in tqdm(sorted(recorded.glob("*.json")), unit="record", disable=None):
        record = read_record(path)
        earlier = record.get("identity") or known.get(path.stem)
        if "own_code" in (record.get("identity") or {}):
            continue  # a notebook's plug-in, which is probed whenever that notebook runs
        present = Present(studies[record["study"]](**record["config"]))
        if earlier and not present.probe.agrees_with(Probe(*earlier["probe"])):
            changed.append(path.stem)
        identities[path.stem] = {**(earlier or present.identity())}
        identities[path.stem].pop("source", None)
    if not changed:
        _write(index_path(recorded), identities)
    return changed


def _notebook_studies(folder: Path) -> dict[str, type[Config]]:
    """The first release's records of a notebook's own task have no identity, so it is taken from that notebook."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for path in sorted(folder.glob("*.ipynb")):
        for cell in read_notebook(path).cells:
            if {"imports", "task"} & set(cell.metadata.get("tags", [])):
                exec(cell.source, namespace)
    classes = [one for one in namespace.values() if isinstance(one, type) and issubclass(one, Config)]
    return {one.study: one for one in classes if one.__module__ == "__main__"}


def _write(path: Path, identities: dict[str, Any]) -> None:
    sources = json.dumps({package: source_digest(package) for package in STUDY_PACKAGES})
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(identity)}" for name, identity in identities.items())
    write_text(path, f'{{"sources": {sources},\n"runs": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    if names := refresh(recorded_dir()):
        sys.exit(f"The present code would train these {len(names)} runs differently: {' '.join(names)}")
