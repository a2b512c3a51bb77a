"""Settings and scales of the coupling study."""

import math
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.addition import largest_ids
from arith_core.coupling.task import CouplingTask
from arith_core.training import Config

_LAPTOP: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 4,
    "d_model": 96,
    "d_head": 32,
    "d_mlp": 192,
    "steps": 4500,
    "batch_size": 16,
    "micro_batches": 3,
    "optimizer": "muon",
    "lr": 3e-3,
    "beta2": 0.95,
    "cooldown": 0.6,
    "max_operands": 6,
    "max_digits": 8,
    "test_operands": 10,
    "test_digits": 14,
}
_SCALES = {
    "smoke": _LAPTOP
    | {
        "n_layers": 1,
        "d_model": 48,
        "d_head": 16,
        "d_mlp": 96,
        "steps": 500,
        "micro_batches": 1,
        "lr": 1e-2,
        "n_checks": 4,
    }
    | {"max_operands": 2, "max_digits": 1, "test_operands": 3, "test_digits": 3, "cell_size": 20, "test_size": 20},
    "quick": _LAPTOP
    | {"steps": 2000, "micro_batches": 2, "n_checks": 10}
    | {"max_operands": 4, "max_digits": 6, "test_operands": 7, "test_digits": 10, "cell_size": 40, "test_size": 300},
    "laptop": _LAPTOP,
    "paper": {
        "n_layers": 6,
        "n_heads": 8,
        "d_model": 1024,
        "d_mlp": 2048,
        "steps": 50_000,
        "batch_size": 400,
        "micro_batches": 8,
        "train_size": 500_000,
        "optimizer": "adamw",
        "lr": 3e-5,
        "beta2": 0.95,
        "schedule": "cosine",
        "warmup": 0.01,
        "n_checks": 100,
        "max_operands": 10,
        "max_digits": 10,
        "test_operands": 30,
        "test_digits": 30,
        "max_id": 40,
    },
}


class CouplingConfig(Config):
    study: ClassVar = "coupling"
    scales: ClassVar = _SCALES

    positions: Literal["coupled", "nope", "rope", "fire"] = "coupled"
    # The training box.
    max_operands: int = Field(ge=2, le=1000)
    max_digits: int = Field(ge=1, le=1000)
    # The test grid, from 2 operands and 1 digit.
    test_operands: int = Field(ge=2, le=1000)
    test_digits: int = Field(ge=1, le=1000)
    max_id: PositiveInt | None = None  # of both position tables; None: what the test grid needs
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    train_size: PositiveInt | None = None  # None: every example is fresh
    cell_size: PositiveInt = 100  # test problems in each cell of the grid
    test_size: PositiveInt = 1000  # test problems at each of the two corners

    @property
    def far_corner(self) -> tuple[int, int]:
        """Operands and digits at 1.5 times the training box, rounded up."""
        return math.ceil(1.5 * self.max_operands), math.ceil(1.5 * self.max_digits)

    @property
    def largest_ids(self) -> tuple[int, int]:
        return (self.max_id, self.max_id) if self.max_id else largest_ids(self.test_operands, self.test_digits)

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        operands, digits = self.far_corner
        if self.test_operands < operands or self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach 1.5 times max_operands={self.max_operands} and "
                f"max_digits={self.max_digits}: set test_operands >= {operands} and test_digits >= {digits}"
            )
        needed = max(largest_ids(self.test_operands, self.test_digits))
        if self.max_id is not None and self.max_id < needed:
            raise ValueError(f"max_id={self.max_id} is too small: the test grid needs position IDs up to {needed}")
        if self.positions == "rope" and (d_head := self.architecture().d_head) % 2:
            raise ValueError(f"positions=rope needs an even d_head, not {d_head}")
        return self

    def task(self) -> CouplingTask:
        return CouplingTask(self)
