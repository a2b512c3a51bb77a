"""Training inside a box of operand counts and lengths, and testing on a grid that reaches past it."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from torch import Tensor
from torch.nn import functional

from arith_core.coupling.addition import training_operands, write_addition
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.scoring import cell_accuracy
from arith_core.coupling.tokens import IGNORED, Example, TokenBatch, collate
from arith_core.nn import FIRE, Learned, Positions, Rotary
from arith_core.training.task import Evaluation, Task, group_by_length, training_stream

if TYPE_CHECKING:
    from arith_core.coupling.config import CouplingConfig

_VALIDATION_SIZE = 50


class CouplingTask(Task[ScratchpadModel, TokenBatch]):
    def __init__(self, config: "CouplingConfig") -> None:
        self.config = config

    def build_model(self) -> ScratchpadModel:
        arch = self.config.architecture(causal=True, activation="geglu", norm="rms", post_norm=True, bias=False)
        return ScratchpadModel(arch, self._positions())

    def _positions(self) -> Positions:
        match self.config.positions:
            case "coupled":
                return Learned(self.config.largest_ids, self.config.d_model)
            case "rope":
                return Rotary()
            case "fire":
                return FIRE(self.config.n_layers, self.config.n_heads)
            case "nope":
                return Positions()

    def batches(self, step: int) -> list[TokenBatch]:
        config = self.config
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        examples = [self._training_example(rng) for _ in range(config.batch_size)]
        n_targets = sum(len(example.response) + 1 for example in examples)
        groups = group_by_length([len(example.text) for example in examples], config.micro_batches)
        return [collate([examples[index] for index in group], share=1 / n_targets) for group in groups]

    def _training_example(self, rng: np.random.Generator) -> Example:
        example = write_addition(training_operands(rng, self.config.max_operands, self.config.max_digits))
        # Each level starts at a random ID, so that short problems train the IDs that long ones will need.
        room = np.asarray(self.config.largest_ids) - example.ids.max(axis=1)
        return example.shifted(rng.integers(room + 1).tolist())

    def loss(self, model: ScratchpadModel, batch: TokenBatch) -> Tensor:
        logits = model(batch.tokens, batch.ids).flatten(0, 1)
        total = functional.cross_entropy(logits, batch.targets.flatten(), ignore_index=IGNORED, reduction="sum")
        return total * batch.share

    def validate(self, model: ScratchpadModel) -> dict[str, float]:
        return self._corners(model, "validation", min(_VALIDATION_SIZE, self.config.test_size))

    def evaluate(self, model: ScratchpadModel) -> Evaluation:
        config = self.config
        operands, digits = list(range(2, config.test_operands + 1)), list(range(1, config.test_digits + 1))
        grid = np.array([[cell_accuracy(model, "test", m, n, config.cell_size) for n in digits] for m in operands])
        metrics = {
            "box_mean": float(grid[: config.max_operands - 1, : config.max_digits].mean()),
            **self._corners(model, "test", config.test_size),
            "grid_mean": float(grid.mean()),
        }
        return Evaluation(metrics, {"operands": operands, "digits": digits, "accuracy": grid.round(4).tolist()})

    def _corners(self, model: ScratchpadModel, part: Literal["validation", "test"], size: int) -> dict[str, float]:
        config = self.config
        return {
            "box_corner": cell_accuracy(model, part, config.max_operands, config.max_digits, size),
            "far_corner": cell_accuracy(model, part, *config.far_corner, size),
        }
