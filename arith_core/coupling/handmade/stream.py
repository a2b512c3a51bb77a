"""What each coordinate of the residual stream means. Every part of the adder writes to coordinates of its own."""

from typing import NamedTuple

import torch
from torch import Tensor

# The token's embedding writes these.
VALUE = 0  # of a digit
IS_BOS = 1
ONE = 2  # always 1: it stands in for the biases that the network lacks
# Each head writes one of these.
NEXT_COLUMN = 3  # the sum of the two digits one place up, which is the place to be written
THIS_COLUMN = 4  # the sum of the two digits at the token's own place
NUMBER_ENDS = 5  # 1 if there is no place further up
NO_OPERAND = 6  # 3 if no operand is left to add, and otherwise 2
# The ReLU layer writes a vote for each digit.
DIGIT_VOTES = slice(7, 17)


class Codes(NamedTuple):
    """The coordinates that the position IDs write. Each holds an ID in binary, with the digits −1 and 1."""

    place: Tensor  # level 1: the digit's significance
    next_place: Tensor
    operand: Tensor  # level 2: which operand or running sum
    last_operand: Tensor

    @classmethod
    def of_bits(cls, place_bits: int, operand_bits: int) -> "Codes":
        sizes = [place_bits, place_bits, operand_bits, operand_bits]
        coordinates = DIGIT_VOTES.stop + torch.arange(sum(sizes))
        return cls(*torch.split(coordinates, sizes))

    @property
    def d_model(self) -> int:
        return int(self.last_operand[-1]) + 1


def binary_code(ids: Tensor, bits: int) -> Tensor:
    """[ids] to [ids, bits]. Equal IDs have a dot product of `bits`, and any others at least 2 less."""
    binary_digits = (ids[:, None] >> torch.arange(bits)) & 1
    return 2.0 * binary_digits - 1
