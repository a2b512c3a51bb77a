"""The settings of relative coupling. `study` gives them their scales, and picks the task."""

from typing import ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.problem import Problem
from arith_core.coupling.problems.addition.scratchpad import Addition
from arith_core.coupling.problems.multiplication.scratchpad import Multiplication
from arith_core.coupling.relative.certificate import LARGEST_CERTIFIED_BASE
from arith_core.coupling.relative.signed import Negatives, SignedAddition
from arith_core.coupling.tokens import LARGEST_BASE
from arith_core.training import Config
from arith_core.training.config import Workload

_LADDER = (2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 60, 100, 200, 500)


class RelativeSettings(Config):
    """A size n is n operands of n digits, or two factors of n digits."""

    test_settings: ClassVar = frozenset({"test_size", "cell_size", "test_sum", "test_product", "certify"})

    positions: Literal["window", "wide_window", "bias", "rope"] = "window"
    operation: Literal["sum", "product", "both"] = "sum"
    base: int = Field(default=10, ge=2, le=LARGEST_BASE)
    negatives: Negatives | None = None  # how a negative sum is written; None: there are no negative operands
    max_size: int = Field(ge=2, le=100)  # of the training box
    test_sum: int = Field(ge=2, le=1000)
    test_product: int = Field(ge=2, le=1000)
    cell_size: PositiveInt = 20  # test problems at each size on the way
    test_size: PositiveInt = 1000  # test problems at the box's corner and at the largest size
    certify: bool = False

    @property
    def problems(self) -> dict[str, Problem]:
        problems: dict[str, Problem] = {
            "sum": SignedAddition(self.negatives, self.base) if self.negatives else Addition(base=self.base),
            "product": Multiplication(growing=True, base=self.base),
        }
        return problems if self.operation == "both" else {self.operation: problems[self.operation]}

    @property
    def n_levels(self) -> int:
        return 2 if self.operation == "sum" else 3

    def test_sizes(self, operation: str) -> list[int]:
        largest = self.test_sum if operation == "sum" else self.test_product
        return sorted({*(size for size in _LADDER if size < largest), self.max_size, largest})

    def workload(self) -> Workload:
        """A windowed model takes its windows in pieces, so no length of problem is too long for it."""
        far = 2 * max(self.test_sizes(operation)[-1] for operation in self.problems) ** 2
        longest_test = 1 if self.positions.endswith("window") else far
        return Workload(2 * self.max_size**2, longest_test, far * self.test_size, far * self.test_size)

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        if min(self.test_sum, self.test_product) < self.max_size:
            raise ValueError(f"test_sum and test_product must be at least max_size={self.max_size}")
        if self.positions.endswith("window") and self.n_layers != 1:
            raise ValueError(f"a windowed model has one layer, not n_layers={self.n_layers}")
        if self.positions == "rope":
            self._check_rotary(self.n_levels)
        if self.negatives and self.operation == "product":
            raise ValueError("negatives is for sums: factors are never negative")
        if self.certify and (self.positions != "window" or self.negatives or self.base > LARGEST_CERTIFIED_BASE):
            raise ValueError(f"certify needs positions=window, no negatives and a base up to {LARGEST_CERTIFIED_BASE}")
        return self
