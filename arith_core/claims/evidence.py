"""The runs that may bear on a claim, in groups that differ only in their seed."""

import json
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from arith_core.errors import UserError
from arith_core.runs.entries import Entry
from arith_core.runs.tables import readable_entries
from arith_core.training import Store

Settings = Mapping[str, Any]
FIRST_TUNING_SEED = 100  # from here on, seeds are for tuning, and count for no claim
# Two runs that differ only in these were trained alike.
_BESIDE_THE_POINT = {"seed", "n_checks", "micro_batches", "score_training", "test_size", "next_size", "cell_size"}
_BESIDE_THE_POINT |= {"grid_step", "score_answers", "vernier", "vernier_base"}


@dataclass
class Group:
    study: str
    settings: Settings
    by_seed: dict[int, Entry] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.settings[name]

    @property
    def entries(self) -> list[Entry]:
        return [self.by_seed[seed] for seed in sorted(self.by_seed)]

    def has(self, metric: str) -> bool:
        return all(metric in entry.header["metrics"] for entry in self.entries)

    def values(self, metric: str) -> list[float]:
        return [entry.header["metrics"][metric] for entry in self.entries]

    def median(self, metric: str) -> float:
        return statistics.median(self.values(metric))

    @property
    def n_parameters(self) -> int:
        return int(self.entries[0].header["n_parameters"])

    @property
    def n_examples(self) -> int:
        return int(self["steps"] * self["batch_size"])

    @property
    def compute(self) -> int:
        return self.n_parameters * self.n_examples


class Evidence:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._groups: dict[tuple[str, str], Group] = {}
        self._is_current: dict[str, bool] = {}
        for entry in filter(_counts, readable_entries(store)):
            name = _signature(entry.study, entry.settings)
            group = self._groups.setdefault(name, Group(entry.study, entry.settings))
            group.by_seed.setdefault(entry.settings["seed"], entry)

    def groups(self, study: str, wanted: Settings) -> list[Group]:
        of_study = (group for group in self._groups.values() if group.study == study)
        return [group for group in of_study if all(group[name] == value for name, value in wanted.items())]

    def changed(self, group: Group, changes: Settings) -> Group | None:
        """The runs that differ from `group` in nothing but `changes`, so that they had the same budget."""
        return self._groups.get(_signature(group.study, {**group.settings, **changes}))

    def is_current(self, group: Group) -> bool:
        """Whether the present code would train these runs. Asking may take a probe, so it is asked of few."""
        for entry in group.entries:
            if entry.name not in self._is_current:
                self._is_current[entry.name] = self._is_served(entry)
        return all(self._is_current[entry.name] for entry in group.entries)

    def _is_served(self, entry: Entry) -> bool:
        try:
            run = self.store.find(entry.config())
        except UserError:
            return False
        return run is not None and run.key == entry.name


def _counts(entry: Entry) -> bool:
    """A user's own class or plug-in makes another experiment than the paper's, and so does a head start."""
    has_own_code = "own_code" in (entry.header.get("identity") or {})
    if entry.source == "unfinished" or not entry.is_stock or has_own_code:
        return False
    return bool(entry.settings["seed"] < FIRST_TUNING_SEED and entry.settings["start_from"] is None)


def _signature(study: str, settings: Settings) -> tuple[str, str]:
    kept = {name: value for name, value in settings.items() if name not in _BESIDE_THE_POINT}
    return study, json.dumps(kept, sort_keys=True)
