"""Multi-operand addition: its scratchpad, its two levels of position IDs, and random problems."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from arith_core._integers import digits_of, parse_int
from arith_core.coupling.tokens import Example
from arith_core.errors import UserError


def padded_width(n_operands: int, n_digits: int) -> int:
    """The length of the largest possible sum. It does not depend on the answer."""
    return len(digits_of(n_operands * (10**n_digits - 1)))


def largest_ids(n_operands: int, n_digits: int) -> tuple[int, int]:
    """The highest ID at each level for a problem of this size, when both levels start at 1."""
    return padded_width(n_operands, n_digits) + 1, n_operands + 1


def write_addition(operands: Sequence[int]) -> Example:
    """The response is the running sums, reversed. Level 1 is significance, level 2 the operand's index."""
    if len(operands) < 2 or min(operands) < 0:
        raise UserError("an addition needs at least two operands, none of them negative")
    count = len(operands)
    width = padded_width(count, len(digits_of(max(operands))))
    query = "+".join(digits_of(operand).zfill(width) for operand in operands) + "="
    response = ">".join(digits_of(total).zfill(width)[::-1] for total in accumulate(operands, initial=0))

    # In the query a number is followed by its separator, and in the response preceded by it; "=" is both.
    rising = np.arange(1, width + 2)
    significance = np.concatenate([np.tile(rising[::-1], count)[:-1], np.tile(rising, count + 1)])
    indices = np.repeat(np.arange(1, count + 2), width + 1)
    operand_index = np.concatenate([indices[: len(query) - 1], indices])
    return Example(query, response, np.stack([significance, operand_index]))


def parse_addition(text: str) -> list[int]:
    """The operands of a sum such as `57 + 48 + 96`."""
    pieces = [piece.strip() for piece in text.strip().removesuffix("=").split("+")]
    for piece in pieces:
        if not re.fullmatch("[0-9]+", piece):
            found = f"{piece!r:.40} is not a whole number" if piece else "an operand is missing"
            raise UserError(f"{found}; write a sum such as 57+48+96")
    return [parse_int(piece) for piece in pieces]


def random_operands(rng: np.random.Generator, lengths: Sequence[int]) -> list[int]:
    """Uniform among the numbers of exactly these lengths; 0 counts as one digit."""
    digits = rng.integers(10, size=(len(lengths), max(lengths)), dtype=np.uint8)
    long = np.asarray(lengths) > 1
    digits[long, 0] = rng.integers(1, 10, size=long.sum())
    return [parse_int(row[:length].tobytes().decode()) for row, length in zip(digits + ord("0"), lengths, strict=True)]


def training_operands(rng: np.random.Generator, max_operands: int, max_digits: int) -> list[int]:
    """Half the problems have operands of one length: otherwise the answer's top digit is nearly always small."""
    count = int(rng.integers(2, max_operands + 1))
    lengths = rng.integers(1, max_digits + 1, size=count).tolist()
    return random_operands(rng, lengths if rng.random() < 0.5 else lengths[:1] * count)
