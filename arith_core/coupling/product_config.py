"""Settings and scales for multiplication."""

from typing import Any, ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.base import PAPER, ScratchpadConfig
from arith_core.coupling.multiplication import Multiplication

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
    "paper": PAPER
    | {"batch_size": 250, "micro_batches": 10, "train_size": 500_000, "lr": 5e-5, "max_id": 70, "max_operand_id": 35}
    | {"max_digits": 10, "test_digits": 30},
}


class MultiplicationConfig(ScratchpadConfig):
    study: ClassVar = "multiplication"
    scales: ClassVar = _SCALES

    max_digits: int = Field(ge=1, le=100)  # of each factor, in training
    test_digits: int = Field(ge=1, le=100)
    max_operand_id: PositiveInt | None = None  # of level 2's table; None: as for the other two

    @property
    def problem(self) -> Multiplication:
        return Multiplication(self.scratchpad)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_digits, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        """1.4 times the training box, rounded up: the size at which the paper gives a figure."""
        digits = -(-7 * self.max_digits // 5)
        return digits, digits

    @property
    def axes(self) -> dict[str, list[int]]:
        return {name: list(range(1, self.test_digits + 1)) for name in ("digits_of_b", "digits_of_a")}

    @property
    def largest_ids(self) -> tuple[int, ...]:
        shared = super().largest_ids
        return (shared[0], self.max_operand_id or shared[1], shared[2]) if self.scratchpad else shared

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.test_digits < (digits := self.far_corner[0]):
            raise ValueError(
                f"the test grid must reach 1.4 times max_digits={self.max_digits}: set test_digits >= {digits}"
            )
        return self
