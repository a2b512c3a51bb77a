"""The handmade adder, at the width that a size of problem needs."""

from collections.abc import Sequence

from arith_core.coupling.handmade.weights import build_adder
from arith_core.coupling.problems.addition.scratchpad import blank_addition, padded_width
from arith_core.coupling.problems.numerals import numeral
from arith_core.coupling.scoring import decode
from arith_core.errors import UserError

MOST_OPERANDS, MOST_DIGITS = 2**16 - 2, 60_000


class HandmadeAdder:
    """The narrowest such network for problems up to this size. Its width is 17 + 2 × the bits of both levels' IDs."""

    HEADS = ("next column", "this column", "end of number", "last operand")

    def __init__(self, max_operands: int, max_digits: int) -> None:
        if not (2 <= max_operands <= MOST_OPERANDS and 1 <= max_digits <= MOST_DIGITS):
            raise UserError(
                f"an adder can be built for 2 to {MOST_OPERANDS:,} operands of 1 to {MOST_DIGITS:,} digits, "
                f"not for {max_operands:,} of {max_digits:,}"
            )
        self.max_operands, self.max_digits = max_operands, max_digits
        largest_place = padded_width(max_operands, max_digits) + 1
        largest_index = max_operands + 1
        self.model = build_adder(largest_place.bit_length(), largest_index.bit_length())

    def scratchpad(self, operands: Sequence[int]) -> str:
        """What greedy decoding writes, EOS included."""
        most_digits = len(numeral(max([0, *operands])))
        if len(operands) > self.max_operands or most_digits > self.max_digits:
            raise UserError(f"this adder holds at most {self.max_operands:,} operands of {self.max_digits:,} digits")
        (written,) = decode(self.model, [blank_addition(operands)])
        return written
