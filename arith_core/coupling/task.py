"""Training inside a box of sizes, and testing on a grid that reaches past it."""

import itertools
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor
from torch.nn import functional

from arith_core.coupling.model import BLOCK, ScratchpadModel
from arith_core.coupling.problem import Part, Size, cell_problems
from arith_core.coupling.scoring import answered, solved
from arith_core.coupling.tokens import IGNORED, Example, TokenBatch, collate, vocabulary_size
from arith_core.errors import UserError
from arith_core.nn import FIRE, Learned, Positions, Rotary
from arith_core.training.task import Evaluation, Task, group_by_length, rows_of_piece, training_stream

if TYPE_CHECKING:
    from arith_core.coupling.base import ScratchpadConfig

VALIDATION_SIZE = 50


def at_random_start(example: Example, largest_ids: Sequence[int], rng: np.random.Generator) -> Example:
    """Each level starts at a random ID, so that short problems train the IDs that long ones will need."""
    room = np.asarray(largest_ids) - example.ids.max(axis=1)
    if room.min() < 0:
        raise UserError(f"{example.text!r:.60} has position IDs past {list(largest_ids)}; raise max_id")
    return example.shifted(rng.integers(room + 1).tolist())


def token_batches(examples: Sequence[Example], count: int) -> list[TokenBatch]:
    n_targets = sum(len(example.response) + 1 for example in examples)
    groups = group_by_length([len(example.text) for example in examples], count)
    return [collate([examples[index] for index in group], share=1 / n_targets) for group in groups]


def token_piece(batch: TokenBatch, index: int, count: int) -> tuple[TokenBatch, float]:
    rows, weight = rows_of_piece(len(batch.tokens), index, count)
    return TokenBatch(batch.tokens[rows], batch.ids[rows], batch.targets[rows], batch.share), float(weight > 0)


def response_loss(model: ScratchpadModel, batch: TokenBatch, smoothing: float = 0.0) -> Tensor:
    logits, targets = model(batch.tokens.long(), batch.ids.long()).flatten(0, 1), batch.targets.flatten().long()
    total = functional.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing)
    return total * batch.share


class ScratchpadTask(Task[ScratchpadModel, TokenBatch]):
    n_tokens = vocabulary_size()
    piece = staticmethod(token_piece)

    def __init__(self, config: "ScratchpadConfig", score_answers: bool = False) -> None:
        self.config, self.score_answers = config, score_answers
        self.problem, self.largest_ids = config.problem, config.largest_ids

    def build_model(self) -> ScratchpadModel:
        arch = self.config.architecture(causal=True, **BLOCK)
        return ScratchpadModel(arch, self._positions(), self.config.positions == "coupled", self.n_tokens)

    def _positions(self) -> Positions:
        match self.config.positions:
            case "coupled":
                return Learned(self.largest_ids, self.config.d_model)
            case "rope":
                return Rotary()
            case "fire":
                return FIRE(self.config.n_layers, self.config.n_heads)
            case "nope":
                return Positions()

    def batches(self, step: int) -> list[TokenBatch]:
        config = self.config
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        examples = [
            at_random_start(self.problem.draw_within(rng, config.box), self.largest_ids, rng)
            for _ in range(config.batch_size)
        ]
        return token_batches(examples, config.micro_batches)

    def loss(self, model: ScratchpadModel, batch: TokenBatch) -> Tensor:
        return response_loss(model, batch, self.config.label_smoothing)

    def validate(self, model: ScratchpadModel) -> dict[str, float]:
        return self._corners(model, "validation", min(VALIDATION_SIZE, self.config.test_size))

    def evaluate(self, model: ScratchpadModel) -> Evaluation:
        config, axes = self.config, self.config.axes
        sizes = list(itertools.product(*axes.values()))
        cells = np.array([self._accuracy(model, "test", size, config.cell_size) for size in sizes])
        inside = (np.array(sizes) <= config.box).all(axis=1)
        metrics = {
            "box_mean": float(cells[inside].mean()),
            **self._corners(model, "test", config.test_size),
            "grid_mean": float(cells.mean()),
        }
        if self.score_answers:
            for name, size in (("box_answer", config.box), ("far_answer", config.far_corner)):
                metrics[name] = fmean(answered(model, cell_problems(self.problem, "test", size, config.test_size)))
        grid = cells.reshape([len(values) for values in axes.values()])
        return Evaluation(metrics, {**axes, "accuracy": grid.round(4).tolist()})

    def _corners(self, model: ScratchpadModel, part: Part, count: int) -> dict[str, float]:
        return {
            "box_corner": self._accuracy(model, part, self.config.box, count),
            "far_corner": self._accuracy(model, part, self.config.far_corner, count),
        }

    def _accuracy(self, model: ScratchpadModel, part: Part, size: Size, count: int) -> float:
        return fmean(solved(model, cell_problems(self.problem, part, size, count)))
