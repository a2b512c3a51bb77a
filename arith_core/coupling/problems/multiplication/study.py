"""Settings and scales for multiplication."""

import math
from fractions import Fraction
from typing import Any, ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.problems.multiplication.arrays import ProductArrayTask
from arith_core.coupling.problems.multiplication.scratchpad import Multiplication
from arith_core.coupling.problems.templates import LARGEST_BOX
from arith_core.coupling.settings import HEADLINE, PAPER, ScratchpadSettings, thinned_axis
from arith_core.coupling.task import ScratchpadTask

_FAR_FACTOR = Fraction("1.4")  # the paper gives its figure at 14 × 14 digits
_LAPTOP: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 4,
    "d_model": 64,
    "d_head": 32,
    "d_mlp": 128,
    "steps": 3000,
    "batch_size": 16,
    "micro_batches": 2,
    "optimizer": "muon",
    "lr": 1e-2,
    "beta2": 0.95,
    "cooldown": 0.6,
    "n_checks": 10,
    "max_digits": 5,
    "test_digits": 7,
}
_SCALES = {
    "smoke": _LAPTOP
    | {"n_layers": 1, "d_model": 48, "d_head": 16, "d_mlp": 96, "steps": 300, "micro_batches": 1, "lr": 1e-2}
    | {"n_checks": 4, "max_digits": 1, "test_digits": 2, "cell_size": 20, "test_size": 20},
    "quick": _LAPTOP | {"steps": 1500, "max_digits": 3, "test_digits": 5, "cell_size": 40, "test_size": 300},
    "laptop": _LAPTOP,
    "full": _LAPTOP
    | {"d_model": 96, "d_head": 64, "d_mlp": 192, "orthogonal_start": True, "label_smoothing": 0.1}
    | {"steps": 6000, "batch_size": 16, "micro_batches": 3, "lr": 5e-3, "batched": True}
    | {"max_digits": 10, "test_digits": 14, "grid_step": 2},
    "paper": PAPER
    | {"batch_size": 250, "micro_batches": 10, "train_size": 500_000, "lr": 5e-5, "batched": True}
    | {"max_digits": 10, "test_digits": 30, "max_id": 70, "max_operand_id": 35},
}
_SCALES["headline"] = _SCALES["full"] | HEADLINE | {"test_digits": 20}


class ProductConfig(ScratchpadSettings):
    study: ClassVar = "multiplication"
    scales: ClassVar = _SCALES

    max_digits: int = Field(ge=1, le=100)  # of each factor, in training
    test_digits: int = Field(ge=1, le=100)
    max_operand_id: PositiveInt | None = None  # of level 2's table; None: as for the other two
    batched: bool = False  # draw whole batches at once: the same distribution, from other random numbers
    grid_step: PositiveInt = 1  # test only the multiples of this, and the corners

    @property
    def problem(self) -> Multiplication:
        return Multiplication(self.scratchpad)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_digits, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        digits = math.ceil(_FAR_FACTOR * self.max_digits)
        return digits, digits

    @property
    def axes(self) -> dict[str, list[int]]:
        lengths = thinned_axis(1, self.test_digits, self.grid_step, self.max_digits, *self.far_corner)
        return {"digits_of_b": lengths, "digits_of_a": list(lengths)}

    @property
    def largest_ids(self) -> tuple[int, ...]:
        if not self.scratchpad:
            return super().largest_ids
        in_a, in_b, in_answer = super().largest_ids
        return in_a, self.max_operand_id or in_b, in_answer

    @property
    def writes_arrays(self) -> bool:
        return self.batched and self.max_digits <= LARGEST_BOX

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        digits, _ = self.far_corner
        if self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach 1.4 times max_digits={self.max_digits}: set test_digits >= {digits}"
            )
        return self

    def task(self) -> ScratchpadTask:
        return ProductArrayTask(self) if self.writes_arrays else ScratchpadTask(self)
