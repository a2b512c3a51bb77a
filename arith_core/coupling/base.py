"""The settings that parity, addition and multiplication share."""

from abc import abstractmethod
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.problem import Problem, Size
from arith_core.coupling.task import ScratchpadTask
from arith_core.training import Config

# What the paper's three tasks have in common.
PAPER: dict[str, Any] = {
    "n_layers": 6,
    "n_heads": 8,
    "d_model": 1024,
    "d_mlp": 2048,
    "steps": 50_000,
    "optimizer": "adamw",
    "beta2": 0.95,
    "schedule": "cosine",
    "warmup": 0.01,
    "n_checks": 100,
}


class ScratchpadConfig(Config):
    positions: Literal["coupled", "nope", "rope", "fire"] = "coupled"
    scratchpad: bool = True
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    max_id: PositiveInt | None = None  # of the position tables; None: what the test grid needs
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    train_size: PositiveInt | None = None  # None: every example is fresh
    cell_size: PositiveInt = 100  # test problems in each cell of the grid
    test_size: PositiveInt = 1000  # test problems at each of the two corners

    @property
    @abstractmethod
    def problem(self) -> Problem: ...

    @property
    @abstractmethod
    def box(self) -> Size:
        """The largest size in training."""

    @property
    @abstractmethod
    def far_corner(self) -> Size:
        """The size outside the box at which the headline figure is measured."""

    @property
    @abstractmethod
    def axes(self) -> dict[str, list[int]]:
        """The test grid, in the order of a size's numbers."""

    @property
    def needed_ids(self) -> tuple[int, ...]:
        return self.problem.largest_ids(tuple(values[-1] for values in self.axes.values()))

    @property
    def largest_ids(self) -> tuple[int, ...]:
        return tuple(self.max_id or needed for needed in self.needed_ids)

    @model_validator(mode="after")
    def _positions_fit(self) -> Self:
        for largest, needed in zip(self.largest_ids, self.needed_ids, strict=True):
            if largest < needed:
                name = "max_id" if largest == self.max_id else "max_operand_id"
                raise ValueError(f"{name}={largest} is too small: the test grid needs position IDs up to {needed}")
        if self.positions == "rope":
            self._check_rotary()
        return self

    def task(self) -> ScratchpadTask:
        return ScratchpadTask(self)
