"""What training and scoring need to know of parity, addition or multiplication."""

from typing import Literal, Protocol

import numpy as np

from arith_core.coupling.tokens import Example
from arith_core.training.streams import held_out_stream

# Bits; or operands and the digits of each; or the digits of B and of A in A × B.
Size = tuple[int, ...]
Part = Literal["validation", "test"]


class Problem(Protocol):
    def draw(self, rng: np.random.Generator, size: Size) -> Example:
        """A test problem, whose operands have their full length."""

    def draw_within(self, rng: np.random.Generator, box: Size) -> Example:
        """A training problem."""

    def largest_ids(self, size: Size) -> tuple[int, ...]:
        """The highest ID at each level, when all levels start at 1."""


def cell_problems(problem: Problem, part: Part, size: Size, count: int, test_seed: int | None = None) -> list[Example]:
    """The same operands for every model and format."""
    rng = held_out_stream(part, test_seed, *size)
    return [problem.draw(rng, size) for _ in range(count)]
