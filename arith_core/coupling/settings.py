"""The settings that parity, addition and multiplication share."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import nn

from arith_core._plugins import Plugin
from arith_core.coupling.problem import Problem, Size
from arith_core.training import Config
from arith_core.training.config import Workload

# What the paper's three tasks have in common.
PAPER: dict[str, Any] = {
    "n_layers": 6,
    "n_heads": 8,
    "d_model": 1024,
    "d_mlp": 2048,
    "like_t5": True,
    "fire_layers": 2,
    "fire_threshold": 256.0,
    "steps": 50_000,
    "fresh_offsets": True,
    "optimizer": "adamw",
    "beta2": 0.95,
    "schedule": "cosine",
    "warmup": 0.01,
    "n_checks": 100,
}
# What `headline` scale changes in `full`: a larger network, for a few minutes of a large GPU.
HEADLINE: dict[str, Any] = {
    "n_layers": 3,
    "n_heads": 4,
    "d_model": 256,
    "d_head": 128,
    "d_mlp": 512,
    "precision": "bf16",
    "steps": 10_000,
    "batch_size": 128,
    "lr": 3e-3,
    "weight_decay": 0.1,
}


class ScratchpadSettings(Config):
    test_settings: ClassVar = frozenset(
        {"test_size", "cell_size", "grid_step", "score_answers"}
        | {"test_operands", "test_digits", "test_bits", "far_factor", "far_size"}
    )

    positions: Literal["coupled", "nope", "rope", "fire"] | Plugin = "coupled"
    loss: Plugin | None = None  # None: cross-entropy
    scratchpad: bool = True
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    max_id: PositiveInt | None = None  # of the position tables; None: what the test grid needs
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    train_size: PositiveInt | None = None  # None: every example is fresh
    cell_size: PositiveInt = 100  # test problems in each cell of the grid
    test_size: PositiveInt = 1000  # test problems at each of the two corners

    fresh_offsets: bool = False  # with `train_size`: an example gets new ID offsets each time that it comes round
    orthogonal_start: bool = False  # the vectors of the tokens and the IDs start at right angles to one another
    like_t5: bool = False  # unscaled attention scores, a final norm, and one matrix for input and output tokens
    fire_layers: PositiveInt = 1  # hidden layers of FIRE's MLP
    fire_threshold: PositiveFloat = 512.0
    table_lr: PositiveFloat | None = None  # the learning rate of the tokens' and the IDs' vectors; None: `lr`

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
        largest_size = tuple(values[-1] for values in self.axes.values())
        return self.problem.largest_ids(largest_size)

    @property
    def largest_ids(self) -> tuple[int, ...]:
        return tuple(self.max_id or needed for needed in self.needed_ids)

    def own_rates(self, model: nn.Module) -> list[tuple[nn.Module, float]]:
        """IDs that lie far apart never meet in training, so tables that learn fast are free to make them alike."""
        if self.table_lr is None:
            return []
        return [(part, self.table_lr) for part in model.modules() if isinstance(part, nn.Embedding)]

    def workload(self) -> Workload:
        """A text has about two tokens for each bit, or for each pair of an operand and a place."""
        largest = [values[-1] for values in self.axes.values()]
        in_grid = 2 * math.prod(map(sum, self.axes.values())) * self.cell_size
        at_corner = 2 * math.prod(self.far_corner) * self.test_size
        in_cell = 2 * math.prod(largest) * self.cell_size
        return Workload(2 * math.prod(self.box), 2 * math.prod(largest), max(at_corner, in_cell), in_grid + at_corner)

    @model_validator(mode="after")
    def _positions_fit(self) -> Self:
        for largest, needed in zip(self.largest_ids, self.needed_ids, strict=True):
            if largest < needed:
                name = "max_id" if largest == self.max_id else "max_operand_id"
                raise ValueError(f"{name}={largest} is too small: the test grid needs position IDs up to {needed}")
        if self.positions == "rope":
            self._check_rotary()
        return self


def thinned_axis(first: int, last: int, step: int, *corners: int) -> list[int]:
    """The multiples of `step` from `first` to `last`, with both ends and the corners."""
    multiples = [value for value in range(first, last + 1) if value % step == 0]
    return sorted({first, last, *multiples, *(corner for corner in corners if corner <= last)})
