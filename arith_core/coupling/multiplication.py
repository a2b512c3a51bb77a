"""Multiplication: the two-stage scratchpad, its three levels of position IDs, and random problems."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from arith_core.coupling.addition import number_ids
from arith_core.coupling.numerals import numeral, random_operands
from arith_core.coupling.problem import Size
from arith_core.coupling.tokens import DIGITS, Example
from arith_core.errors import UserError


def write_product(a: int, b: int, *, scratchpad: bool = True, growing: bool = False, base: int = 10) -> Example:
    """First A times each digit of B, and then the running sums of those, shifted. All are reversed.

    The levels are the place in A, the place in B, and the place in the answer. The running sums are as wide as
    the answer, or with `growing` only as wide as each can be: a width that can be seen from inside a window.
    """
    first, second = _numerals(a, b, base)
    width = len(first) + len(second)
    if not scratchpad:
        answer = numeral(a * b, base).zfill(width)[::-1]
        ids = np.hstack([number_ids([first, second], False, 1)[:1, 1:], number_ids([answer], True, 1)[:1]])
        return Example(f"{first}*{second}=", answer, ids)
    partials = [a * DIGITS.index(digit) for digit in reversed(second)]
    sums = accumulate(partial * base**place for place, partial in enumerate(partials))
    return _lay_out(
        first,
        second,
        [numeral(partial, base).zfill(len(first) + 1)[::-1] for partial in partials],
        [numeral(total, base).zfill(len(first) + row if growing else width)[::-1] for row, total in enumerate(sums, 1)],
    )


def blank_product(a: int, b: int) -> Example:
    """As `blank_addition`, for growing sums."""
    first, second = _numerals(a, b, 10)
    sums = ["0" * (len(first) + row) for row in range(1, len(second) + 1)]
    return _lay_out(first, second, [sums[0]] * len(second), sums)


def _numerals(a: int, b: int, base: int) -> tuple[str, str]:
    if min(a, b) < 0:
        raise UserError("a factor may not be negative")
    return numeral(a, base), numeral(b, base)


def _lay_out(first: str, second: str, partials: list[str], sums: list[str]) -> Example:
    query_ids = np.zeros((3, len(first) + 1 + len(second)), dtype=np.int64)
    query_ids[0, : len(first)] = np.arange(len(first) + 1, 1, -1)
    query_ids[1, -len(second) :] = np.arange(len(second), 0, -1)
    place, row = number_ids(partials, True, 1)
    partial_ids = np.stack([place, row, place + row - 1])
    place, row = number_ids(sums, True, 1)
    sum_ids = np.stack([np.zeros_like(row), row, place])
    response = "+".join(partials) + "=" + ">".join(sums)
    return Example(f"{first}*{second}=", response, np.hstack([query_ids, partial_ids, sum_ids]))


@dataclass(frozen=True)
class Multiplication:
    scratchpad: bool = True
    growing: bool = False
    base: int = 10

    def draw(self, rng: np.random.Generator, size: Size) -> Example:
        b, a = random_operands(rng, size, self.base)
        return write_product(a, b, scratchpad=self.scratchpad, growing=self.growing, base=self.base)

    def draw_within(self, rng: np.random.Generator, box: Size) -> Example:
        return self.draw(rng, tuple(int(rng.integers(1, most + 1)) for most in box))

    def largest_ids(self, size: Size) -> tuple[int, ...]:
        return (size[1] + 2, size[0], sum(size) + 1) if self.scratchpad else (sum(size) + 1,)
