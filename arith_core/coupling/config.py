"""Settings and scales for multi-operand addition."""

import math
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from arith_core.coupling.addition import Addition, Layout
from arith_core.coupling.base import PAPER, ScratchpadConfig
from arith_core.coupling.batched import addition_writer
from arith_core.coupling.task import ScratchpadTask
from arith_core.coupling.tokens import TokenBatch
from arith_core.training.task import training_stream

_LARGEST_BATCHED = 40
_QUICK: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 2,
    "d_model": 64,
    "d_head": 64,
    "d_mlp": 64,
    "steps": 2000,
    "batch_size": 16,
    "micro_batches": 2,
    "optimizer": "muon",
    "lr": 1e-2,
    "beta2": 0.95,
    "cooldown": 0.6,
    "label_smoothing": 0.1,
    "n_checks": 10,
    "max_operands": 4,
    "max_digits": 6,
    "test_operands": 7,
    "test_digits": 10,
    "cell_size": 40,
    "test_size": 300,
}
_SCALES = {
    "smoke": _QUICK
    | {"n_layers": 1, "n_heads": 4, "d_model": 48, "d_head": 16, "d_mlp": 96}
    | {"steps": 500, "micro_batches": 1, "n_checks": 4}
    | {"max_operands": 2, "max_digits": 1, "test_operands": 3, "test_digits": 3, "cell_size": 20, "test_size": 20},
    "quick": _QUICK,
    "laptop": _QUICK
    | {"steps": 6000, "n_checks": 20, "cell_size": 100, "test_size": 1000}
    | {"max_operands": 6, "max_digits": 8, "test_operands": 9, "test_digits": 12},
    "paper": PAPER
    | {"batch_size": 400, "micro_batches": 8, "train_size": 500_000, "lr": 3e-5, "max_id": 40, "batched": True}
    | {"max_operands": 10, "max_digits": 10, "test_operands": 30, "test_digits": 30},
}


class CouplingConfig(ScratchpadConfig):
    study: ClassVar = "coupling"
    scales: ClassVar = _SCALES

    # The training box.
    max_operands: int = Field(ge=2, le=1000)
    max_digits: int = Field(ge=1, le=1000)
    # The test grid, from 2 operands and 1 digit.
    test_operands: int = Field(ge=2, le=1000)
    test_digits: int = Field(ge=1, le=1000)
    layout: Layout = "standard"
    chunks: Literal[1, 2] = 2  # 1: every operand's length is always drawn on its own
    batched: bool = False  # draw whole batches at once: the same distribution, from other random numbers
    score_answers: bool = False  # at the two corners, also decode, and score the last number alone

    @property
    def problem(self) -> Addition:
        return Addition(self.scratchpad, self.layout, self.chunks)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_operands, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        """Operands and digits at 1.5 times the training box, rounded up."""
        return math.ceil(1.5 * self.max_operands), math.ceil(1.5 * self.max_digits)

    @property
    def axes(self) -> dict[str, list[int]]:
        return {"operands": list(range(2, self.test_operands + 1)), "digits": list(range(1, self.test_digits + 1))}

    @property
    def writes_arrays(self) -> bool:
        """The templates cover the padded scratchpad from zero, and are only worth making for a modest box."""
        plain = self.scratchpad and self.layout in ("standard", "no_reversal", "all_reversed")
        return self.batched and plain and max(self.box) <= _LARGEST_BATCHED

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        operands, digits = self.far_corner
        if self.test_operands < operands or self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach 1.5 times max_operands={self.max_operands} and "
                f"max_digits={self.max_digits}: set test_operands >= {operands} and test_digits >= {digits}"
            )
        if self.score_answers and self.layout == "no_padding":
            raise ValueError("score_answers needs padding: without it, the IDs would give away the answer's length")
        return self

    def task(self) -> ScratchpadTask:
        return (_BatchedTask if self.writes_arrays else ScratchpadTask)(self, self.score_answers)


class _BatchedTask(ScratchpadTask):
    config: CouplingConfig

    def batches(self, step: int) -> list[TokenBatch]:
        config = self.config
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        writer = addition_writer(config.box, config.layout)
        return writer.batches(rng, config.batch_size, config.chunks, self.largest_ids, config.micro_batches)
