"""Parity: the running parities as a scratchpad, with one level of position IDs."""

import operator
import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from arith_core.coupling.problem import Size
from arith_core.coupling.settings import PAPER, ScratchpadSettings
from arith_core.coupling.task import ScratchpadTask
from arith_core.coupling.tokens import Example
from arith_core.errors import UserError


def write_parity(bits: str, *, scratchpad: bool = True) -> Example:
    """Bit i and running parity i share an ID. Without a scratchpad, every bit shares the answer's."""
    if not re.fullmatch("[01]+", bits):
        raise UserError(f"parity needs a string of 0s and 1s, such as 01101, not {bits!r:.40}")
    parities = accumulate(map(int, bits), operator.xor)
    running = "".join(map(str, parities))
    if not scratchpad:
        return Example(f"{bits}=", running[-1], np.array([[1] * len(bits) + [2, 1]]))
    places = list(range(2, len(bits) + 2))
    return Example(f"{bits}=", running, np.array([[*places, 1, *places]]))


@dataclass(frozen=True)
class Parity:
    scratchpad: bool = True

    def draw(self, rng: np.random.Generator, size: Size) -> Example:
        bits = rng.integers(2, size=size[0])
        return write_parity("".join(map(str, bits)), scratchpad=self.scratchpad)

    def draw_within(self, rng: np.random.Generator, box: Size) -> Example:
        n_bits = int(rng.integers(1, box[0] + 1))
        return self.draw(rng, (n_bits,))

    def largest_ids(self, size: Size) -> tuple[int, ...]:
        return (size[0] + 1 if self.scratchpad else 2,)


_PAPERS_PROBLEM = {"max_bits": 20, "test_bits": 100}
_LAPTOP: dict[str, Any] = _PAPERS_PROBLEM | {
    "n_layers": 2,
    "n_heads": 2,
    "d_model": 128,
    "d_mlp": 64,
    "steps": 1000,
    "batch_size": 48,
    "micro_batches": 2,
    "optimizer": "muon",
    "lr": 2e-3,
    "beta2": 0.95,
    "cooldown": 0.6,
    "label_smoothing": 0.1,
    "n_checks": 5,
    "cell_size": 50,
}
_SCALES = {
    "smoke": _LAPTOP
    | {"n_layers": 1, "d_model": 32, "steps": 200, "batch_size": 16, "micro_batches": 1, "lr": 1e-2, "n_checks": 4}
    | {"max_bits": 4, "test_bits": 8, "cell_size": 20, "test_size": 20},
    "quick": _LAPTOP | {"steps": 600, "cell_size": 40, "test_size": 300},
    "laptop": _LAPTOP,
    "full": _LAPTOP,  # which is the paper's problem already
    "paper": PAPER
    | _PAPERS_PROBLEM
    | {"d_model": 512, "batch_size": 20, "train_size": 10_000, "lr": 3e-5, "max_id": 101},
}
_LENGTHS_TESTED = 20


class ParityConfig(ScratchpadSettings):
    study: ClassVar = "parity"
    scales: ClassVar = _SCALES

    max_bits: int = Field(ge=1, le=10_000)  # in training
    test_bits: int = Field(ge=1, le=10_000)

    @property
    def problem(self) -> Parity:
        return Parity(self.scratchpad)

    @property
    def box(self) -> tuple[int]:
        return (self.max_bits,)

    @property
    def far_corner(self) -> tuple[int]:
        return (self.test_bits,)

    @property
    def axes(self) -> dict[str, list[int]]:
        stride = max(1, self.test_bits // _LENGTHS_TESTED)
        return {"bits": sorted({*range(stride, self.test_bits, stride), self.max_bits, self.test_bits})}

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.test_bits < self.max_bits:
            raise ValueError(f"test_bits={self.test_bits} must be at least max_bits={self.max_bits}")
        return self

    def task(self) -> ScratchpadTask:
        return ScratchpadTask(self)
