"""Multi-operand addition: its scratchpad in each format, its two levels of position IDs, and random problems."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from arith_core._integers import parse_int
from arith_core.coupling.numerals import numeral, random_operands
from arith_core.coupling.problem import Size
from arith_core.coupling.tokens import Example
from arith_core.errors import UserError, unknown_name

Layout = Literal["standard", "no_padding", "no_reversal", "all_reversed", "no_leading_zeros"]


def padded_width(n_operands: int, n_digits: int, base: int = 10) -> int:
    """The length of the largest possible sum. It does not depend on the answer."""
    return len(numeral(n_operands * (base**n_digits - 1), base))


def _width(operands: Sequence[int], base: int) -> int:
    if len(operands) < 2 or min(operands) < 0:
        raise UserError("an addition needs at least two operands, none of them negative")
    return padded_width(len(operands), len(numeral(max(operands), base)), base)


def write_addition(
    operands: Sequence[int], *, scratchpad: bool = True, layout: Layout = "standard", base: int = 10
) -> Example:
    """The response is the running sums, reversed. Level 1 is significance, level 2 the operand's index.

    Without a scratchpad it is the last sum alone, and there is only level 1.
    """
    if layout not in get_args(Layout):
        raise unknown_name("layout", layout, get_args(Layout))
    width = _width(operands, base)
    if layout == "no_padding":
        width = 1
    skipped = len(operands) if not scratchpad else int(layout == "no_leading_zeros")
    sums = list(accumulate(operands, initial=0))[skipped:]
    query, response = ([numeral(value, base).zfill(width) for value in values] for values in (operands, sums))
    example = lay_out(query, response, layout, first_index=1 + skipped)
    return example if scratchpad else Example(example.query, example.response, example.ids[:1])


def blank_addition(operands: Sequence[int]) -> Example:
    """For decoding: the query and the IDs, which follow from the lengths alone, with 0 for every digit to come."""
    width = _width(operands, 10)
    return lay_out([numeral(value).zfill(width) for value in operands], ["0" * width] * (len(operands) + 1))


def lay_out(operands: list[str], sums: list[str], layout: Layout = "standard", first_index: int = 1) -> Example:
    """In the query a number is followed by its separator, and in the response preceded by it; "=" is both."""
    query_reversed, response_reversed = layout == "all_reversed", layout != "no_reversal"
    query = "+".join(text[::-1] if query_reversed else text for text in operands) + "="
    response = ">".join(text[::-1] if response_reversed else text for text in sums)
    query_ids = number_ids(operands, query_reversed, 1)[:, 1:]
    # Each "+" takes the index of the operand before it.
    query_ids[1] -= query_ids[0] == 1
    return Example(query, response, np.hstack([query_ids, number_ids(sums, response_reversed, first_index)]))


def number_ids(numbers: Sequence[str], lowest_first: bool, first_index: int) -> NDArray[np.int64]:
    """Significance and index, for numbers that each follow a separator. That has significance 1, and the units 2."""
    spans = np.array([len(text) + 1 for text in numbers])
    index = np.repeat(np.arange(len(numbers)), spans)
    place = np.arange(len(index)) - (spans.cumsum() - spans)[index]
    return np.stack([1 + (place if lowest_first else -place % spans[index]), first_index + index])


def parse_addition(text: str) -> list[int]:
    """The operands of a sum such as `57 + 48 + 96`."""
    pieces = [piece.strip() for piece in text.strip().removesuffix("=").split("+")]
    for piece in pieces:
        if not re.fullmatch("[0-9]+", piece):
            found = f"{piece!r:.40} is not a whole number" if piece else "an operand is missing"
            raise UserError(f"{found}; write a sum such as 57+48+96")
    return [parse_int(piece) for piece in pieces]


def training_lengths(rng: np.random.Generator, box: Size, chunks: int = 2) -> list[int]:
    """The second chunk has operands of one length: otherwise the answer's top digit is nearly always small."""
    count = int(rng.integers(2, box[0] + 1))
    lengths: list[int] = rng.integers(1, box[1] + 1, size=count).tolist()
    return lengths if rng.random() < 0.5 or chunks == 1 else lengths[:1] * count


@dataclass(frozen=True)
class Addition:
    scratchpad: bool = True
    layout: Layout = "standard"
    chunks: int = 2
    base: int = 10

    def draw(self, rng: np.random.Generator, size: Size) -> Example:
        return self._write(rng, [size[1]] * size[0])

    def draw_within(self, rng: np.random.Generator, box: Size) -> Example:
        return self._write(rng, training_lengths(rng, box, self.chunks))

    def largest_ids(self, size: Size) -> tuple[int, ...]:
        return (padded_width(size[0], size[1], self.base) + 1, size[0] + 1)[: 2 if self.scratchpad else 1]

    def _write(self, rng: np.random.Generator, lengths: list[int]) -> Example:
        operands = random_operands(rng, lengths, self.base)
        return write_addition(operands, scratchpad=self.scratchpad, layout=self.layout, base=self.base)
