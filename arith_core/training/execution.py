"""How a run is carried out. None of it changes the result beyond rounding, so none of it is in the config."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from arith_core.errors import UserError


@dataclass(frozen=True)
class Execution:
    accumulate: int = 1
    compile: bool = False
    tf32: bool = False  # on a GPU, round the inputs of training's float32 matrix products to 10 bits
    deadline: float | None = None  # on the clock of `time.monotonic`

    def __post_init__(self) -> None:
        if not isinstance(self.accumulate, int) or self.accumulate < 1:
            raise UserError(f"accumulate must be a whole number of at least 1, not {self.accumulate!r}")

    def seconds_left(self) -> float:
        return float("inf") if self.deadline is None else self.deadline - time.monotonic()

    @contextmanager
    def matmul_precision(self) -> Iterator[None]:
        """Without `tf32`, the caller's own setting stays."""
        if not self.tf32:
            yield
            return
        before = torch.backends.cuda.matmul.fp32_precision
        torch.backends.cuda.matmul.fp32_precision = "tf32"
        try:
            yield
        finally:
            torch.backends.cuda.matmul.fp32_precision = before


def deadline_after(minutes: float | None) -> float | None:
    if minutes is None:
        return None
    if not minutes > 0:
        raise UserError(f"minutes must be a positive number, not {minutes!r}")
    return time.monotonic() + 60 * minutes
