"""Find the window on the shorter examples, train on it, and test on the longest."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from arith_core.coupling.discovery.benchmark import far_pairs
from arith_core.coupling.discovery.layout import Layout
from arith_core.coupling.discovery.model import FoundWindowModel, with_stage
from arith_core.coupling.discovery.pairs import Pair, alphabet_of, split_by_length
from arith_core.coupling.discovery.search import Found, find_window, has_conflict, hash_rows, read_windows
from arith_core.coupling.discovery.settings import LearnSettings
from arith_core.coupling.discovery.wording import describe
from arith_core.coupling.model import BLOCK
from arith_core.training import Evaluation, Task, random_stream
from arith_core.training.batches import Batch
from arith_core.training.task import Model

LEAST_EXACT = 0.9  # on the longest examples; under it, no rule is claimed
_CURVE_SIZE, _PAIRS_PER_PART = 200, 200
_SHARE_AS_THEY_OCCUR = 0.15


class PairsTask(Task[Model, Batch]):
    """What the method and its baselines share: the examples, and the scoring."""

    def __init__(self, config: LearnSettings) -> None:
        self.config = config
        self.shorter, self.longest = split_by_length(config.pairs())

    @abstractmethod
    def solves(self, model: Model, pairs: Sequence[Pair]) -> NDArray[np.bool_]: ...

    def validate(self, model: Model) -> dict[str, float]:
        """On examples that were trained on, since the held-out ones are kept for the result."""
        return {"fit": float(self.solves(model, self.shorter[-_CURVE_SIZE:]).mean())}

    def evaluate(self, model: Model) -> Evaluation:
        config = self.config
        metrics = {"exact": self._share(model, "the longest examples", self.longest)}
        for number, size in enumerate(config.far_sizes):
            count = config.test_size if number == 0 else max(1, config.test_size // 10)
            pairs = far_pairs(config.examples, size, count, self.test_seed)
            metrics[f"exact_{size}"] = self._share(model, f"size {size}", pairs)
        details = {
            "n_trained": len(self.shorter),
            "n_held_out": len(self.longest),
            "longest_trained": max(len(pair.query) for pair in self.shorter),
            "trained_alphabet": alphabet_of(self.shorter),
        }
        return Evaluation(metrics, details)

    def _share(self, model: Model, label: str, pairs: Sequence[Pair]) -> float:
        """An example with a character that training never saw counts as wrong."""
        known = [pair for pair in pairs if set(pair.query + pair.response) <= set(self.config.alphabet)]
        parts = [known[start : start + _PAIRS_PER_PART] for start in range(0, len(known), _PAIRS_PER_PART)]
        return sum(self.scorecard.each(label, parts, lambda part: int(self.solves(model, part).sum()))) / len(pairs)


class WindowBatch(NamedTuple):
    windows: Tensor  # [windows, 1 + slots]
    targets: Tensor  # [windows]


def _evened_out(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """A long problem fails on its rarest case, so rare cases are drawn far more often than they occur.

    Some draws still follow the counts: else a case that every example has would be lost among thousands of others.
    """
    flattened = counts**0.25
    as_they_occur = counts * flattened.sum() / counts.sum()
    return np.asarray((1 - _SHARE_AS_THEY_OCCUR) * flattened + _SHARE_AS_THEY_OCCUR * as_they_occur)


class FoundWindowTask(PairsTask[FoundWindowModel, WindowBatch]):
    @cached_property
    def layout(self) -> Layout:
        return Layout(self.config.syntax, self.shorter)

    @cached_property
    def found(self) -> dict[int, Found]:
        """For each stage of the response."""
        stages = [stage for stage in range(1, self.config.n_stages + 1) if self.layout.n_fields[:, stage].any()]
        return {stage: find_window(self.layout, stage, random_stream("search", self.config.seed)) for stage in stages}

    @cached_property
    def cases(self) -> tuple[WindowBatch, NDArray[np.float64]]:
        """Each different window with its target, and the running sum of the chances with which they are drawn."""
        windows, targets, weights = [], [], []
        for stage, found in self.found.items():
            writers = self.layout.writers(stage)
            seen = read_windows(found.slots, self.layout, writers)
            hashes = hash_rows(np.column_stack([seen, writers.target]))
            _, rows, counts = np.unique(hashes, return_index=True, return_counts=True)
            windows.append(torch.from_numpy(with_stage(stage, seen[rows])))
            targets.append(torch.from_numpy(writers.target[rows]).long())
            weights.append(_evened_out(counts) if found.explains else counts)
        running = np.cumsum(np.concatenate(weights))
        return WindowBatch(torch.cat(windows), torch.cat(targets)), running / running[-1]

    def build_model(self) -> FoundWindowModel:
        windows = [found.slots for found in self.found.values()]
        return FoundWindowModel(self.config.architecture(**BLOCK), self.config.syntax, windows)

    def batches(self, step: int) -> list[WindowBatch]:
        cases, running_chance = self.cases
        draws = random_stream("train", self.config.seed, step).random(self.config.batch_size)
        rows = torch.from_numpy(np.searchsorted(running_chance, draws))
        return [WindowBatch(cases.windows[rows], cases.targets[rows])]

    def loss(self, model: FoundWindowModel, batch: WindowBatch) -> Tensor:
        return functional.cross_entropy(model(batch.windows), batch.targets)

    def solves(self, model: FoundWindowModel, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        return model.solves(pairs)

    def evaluate(self, model: FoundWindowModel) -> Evaluation:
        metrics, details = super().evaluate(model)
        stages = range(1, self.config.n_stages + 1)
        words = [describe(slot, stage, self.config.syntax) for stage in stages for slot in model.window(stage)]
        verdict = self._verdict(model, metrics["exact"])
        search = {
            "verdict": verdict,
            "window": words if verdict == "rule" else None,
            "slots": [[slot.name for slot in model.window(stage)] for stage in stages],
            "n_candidates": [found.n_candidates for found in self.found.values()],
            "search": [self._steps(stage, found) for stage, found in self.found.items()],
        }
        return Evaluation(metrics, {**details, **search})

    def _verdict(self, model: FoundWindowModel, exact: float) -> str:
        if not all(found.explains for found in self.found.values()):
            return "no window"
        if not self._explains_all(model):
            return "fits only"
        return "rule" if exact >= LEAST_EXACT else "not learned"

    def _explains_all(self, model: FoundWindowModel) -> bool:
        """With the longest examples too. One conflict proves that the window is not the whole rule."""
        layout = Layout(self.config.syntax, [*self.shorter, *self.longest])
        for stage in range(1, self.config.n_stages + 1):
            writers = layout.writers(stage)
            if has_conflict(hash_rows(read_windows(model.window(stage), layout, writers)), writers.target):
                return False
        return True

    def _steps(self, stage: int, found: Found) -> list[list[Any]]:
        return [[[slot.name for slot in step.slots], round(step.conflict_rate, 5)] for step in found.steps]
