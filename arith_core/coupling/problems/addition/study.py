"""Settings and scales for multi-operand addition."""

import math
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.problems.addition.arrays import AdditionArrayTask
from arith_core.coupling.problems.addition.scratchpad import Addition, Layout
from arith_core.coupling.problems.templates import LARGEST_BOX
from arith_core.coupling.settings import HEADLINE, PAPER, ScratchpadSettings, thinned_axis
from arith_core.coupling.task import ScratchpadTask

_LEAST_FAR_FACTOR = 1.5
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
_PAPERS_PROBLEM = {"max_operands": 10, "max_digits": 10, "test_operands": 30, "test_digits": 30, "far_factor": 3.0}
_FAST_TABLES: dict[str, Any] = (
    _QUICK
    | _PAPERS_PROBLEM
    | {"d_model": 96, "d_head": 96, "d_mlp": 96, "orthogonal_start": True}
    | {"steps": 4000, "batch_size": 24, "micro_batches": 4, "lr": 7e-3, "batched": "all"}
    | {"grid_step": 5, "cell_size": 40, "test_size": 1000}
)
# The authors' decoder, and their learning rate for the embedding tables. Both help far from the box.
_FULL = _FAST_TABLES | {"like_t5": True, "table_lr": 3e-5, "steps": 4200, "lr": 4e-3, "weight_decay": 0.08}
_SCALES = {
    "smoke": _QUICK
    | {"n_layers": 1, "n_heads": 4, "d_model": 48, "d_head": 16, "d_mlp": 96}
    | {"steps": 500, "micro_batches": 1, "n_checks": 4}
    | {"max_operands": 2, "max_digits": 1, "test_operands": 3, "test_digits": 3, "cell_size": 20, "test_size": 20},
    "quick": _QUICK,
    "laptop": _QUICK
    | {"steps": 6000, "n_checks": 20, "cell_size": 100, "test_size": 1000}
    | {"max_operands": 6, "max_digits": 8, "test_operands": 9, "test_digits": 12},
    "full": _FULL,
    "full_fast_tables": _FAST_TABLES,
    "paper": PAPER
    | _PAPERS_PROBLEM
    | {"batch_size": 400, "micro_batches": 8, "train_size": 500_000, "lr": 3e-5, "max_id": 40, "batched": "all"},
}
_SCALES["headline"] = _SCALES["full"] | HEADLINE


class AdditionConfig(ScratchpadSettings):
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
    # Draw whole batches at once: the same distribution, from other random numbers. True: only with a scratchpad.
    batched: bool | Literal["all"] = False
    score_answers: bool = False  # at the two corners, also decode, and score the last number alone
    far_factor: float = Field(default=1.5, ge=1.5)  # the far corner as a multiple of the box, if the grid reaches it
    grid_step: PositiveInt = 1  # test only the multiples of this, and the corners

    @property
    def problem(self) -> Addition:
        return Addition(self.scratchpad, self.layout, self.chunks)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_operands, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        operands, digits = self._times_the_box(self.far_factor)
        return min(operands, self.test_operands), min(digits, self.test_digits)

    def _times_the_box(self, factor: float) -> tuple[int, int]:
        return math.ceil(factor * self.max_operands), math.ceil(factor * self.max_digits)

    @property
    def axes(self) -> dict[str, list[int]]:
        far_operands, far_digits = self.far_corner
        return {
            "operands": thinned_axis(2, self.test_operands, self.grid_step, self.max_operands, far_operands),
            "digits": thinned_axis(1, self.test_digits, self.grid_step, self.max_digits, far_digits),
        }

    @property
    def writes_arrays(self) -> bool:
        """Templates need every number at its padded width, and the sums from zero."""
        asked = self.batched == "all" or (self.batched is True and self.scratchpad)
        return asked and self.layout in ("standard", "no_reversal", "all_reversed") and max(self.box) <= LARGEST_BOX

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        operands, digits = self._times_the_box(_LEAST_FAR_FACTOR)
        if self.test_operands < operands or self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach {_LEAST_FAR_FACTOR} times max_operands={self.max_operands} and "
                f"max_digits={self.max_digits}: set test_operands >= {operands} and test_digits >= {digits}"
            )
        if self.score_answers and self.layout == "no_padding":
            raise ValueError("score_answers needs padding: without it, the IDs would give away the answer's length")
        return self

    def task(self) -> ScratchpadTask:
        task_class = AdditionArrayTask if self.writes_arrays else ScratchpadTask
        return task_class(self, self.score_answers)
