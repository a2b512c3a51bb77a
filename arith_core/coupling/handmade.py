"""Theorem 4.1: a one-layer, four-head decoder that adds exactly, with its weights set by hand."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.problems.addition.scratchpad import blank_addition, padded_width
from arith_core.coupling.problems.numerals import numeral
from arith_core.coupling.scoring import decode
from arith_core.coupling.tokens import BOS, EOS, VOCABULARY
from arith_core.errors import UserError
from arith_core.nn import Architecture, Learned
from arith_core.training.device import seeded

MOST_OPERANDS, MOST_DIGITS = 2**16 - 2, 60_000

# The residual stream. The token writes the first three, and each head one of the next four. The ReLU layer writes a
# slot for each digit. The codes of the IDs come last.
_VALUE, _IS_BOS, _ONE, _NEXT_COLUMN, _THIS_COLUMN, _NUMBER_ENDS, _NO_OPERAND, _DIGIT_SLOTS = range(8)
_CODES = _DIGIT_SLOTS + 10
_SHARPNESS = 30.0  # a key that loses by one point gets a weight of e^-30
_KNOTS = range(-1, 21)  # of the ReLU layer: a column with its carry is 0 to 19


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
        largest_ids = padded_width(max_operands, max_digits) + 1, max_operands + 1
        self.model = _build(*(largest.bit_length() for largest in largest_ids))

    def scratchpad(self, operands: Sequence[int]) -> str:
        """What greedy decoding writes, EOS included."""
        if len(operands) > self.max_operands or len(numeral(max([0, *operands]))) > self.max_digits:
            raise UserError(f"this adder holds at most {self.max_operands:,} operands of {self.max_digits:,} digits")
        return decode(self.model, [blank_addition(operands)])[0]


def _corners(ids: Tensor, bits: int) -> Tensor:
    """Each ID as a corner of the ±1 cube. Equal IDs have a dot product of `bits`, and others at least 2 less."""
    return 2.0 * (ids[:, None] >> torch.arange(bits) & 1) - 1


@torch.no_grad()
def _build(place_bits: int, index_bits: int) -> ScratchpadModel:
    # Codes of the token's own place, of the next one, of its own index, and of the one before.
    sizes = [place_bits, place_bits, index_bits, index_bits]
    place, next_place, index, last_index = torch.split(_CODES + torch.arange(sum(sizes)), sizes)
    d_model, d_head = _CODES + sum(sizes), place_bits + index_bits + 1
    size: dict[str, Any] = {
        "n_layers": 1,
        "n_heads": len(HandmadeAdder.HEADS),
        "d_model": d_model,
        "d_head": d_head,
        "d_mlp": len(_KNOTS),
    }
    with seeded(torch.device("cpu"), 0):  # the random first weights, all overwritten, must not use up the caller's
        positions = Learned([2**place_bits - 1, 2**index_bits - 1], d_model)
        arch = Architecture(**size, causal=True, activation="relu", norm="none", bias=False)
        model = ScratchpadModel(arch, positions).requires_grad_(False).eval()
    for weight in model.parameters():
        weight.zero_()

    model.embed.weight[:10, _VALUE] = torch.arange(10.0)
    model.embed.weight[VOCABULARY.index(BOS), _IS_BOS] = 1
    model.embed.weight[:, _ONE] = 1
    # ID 0 is BOS's, and keeps a zero row. A neighbour that falls off either end gets a code that no token has.
    for table, own, neighbour, step in zip(
        positions.tables, (place, index), (next_place, last_index), (1, -1), strict=True
    ):
        rows = table.get_parameter("weight")[1:]
        ids = 1 + torch.arange(len(rows))
        rows[:, own], rows[:, neighbour] = _corners(ids, len(own)), _corners(ids + step, len(own))

    block = model.body.blocks[0]
    attention, both = cast(nn.Module, block.attention), torch.cat([place, index])
    # Two digits match, and softmax takes their mean.
    _set_head(attention, 0, torch.cat([next_place, last_index]), both, -1, read=_VALUE, write=_NEXT_COLUMN, gain=2)
    _set_head(attention, 1, torch.cat([place, last_index]), both, -1, read=_VALUE, write=_THIS_COLUMN, gain=2)
    # If nothing has the next place, BOS wins.
    _set_head(attention, 2, next_place, place, -1, read=_IS_BOS, write=_NUMBER_ENDS, gain=1)
    # BOS ties with the token itself, and with the next operand's digit if there is one: it gets 1/3, or else 1/2.
    _set_head(attention, 3, both, both, 0, read=_IS_BOS, write=_NO_OPERAND, gain=6)
    _set_digit_layer(cast(nn.Module, block.mlp))
    _set_output(model.head.weight)
    return model


def _weight(module: nn.Module, name: str) -> Tensor:
    return module.get_parameter(f"{name}.weight")


def _set_head(
    attention: nn.Module, head: int, asks: Tensor, has: Tensor, bos_lead: int, *, read: int, write: int, gain: float
) -> None:
    """Attend to the tokens whose code at `has` is the query's code at `asks`. BOS scores `bos_lead` more than those."""
    query, key, value = (
        _weight(attention, name).chunk(len(HandmadeAdder.HEADS))[head] for name in ("query", "key", "value")
    )
    scale, rows = _SHARPNESS * len(query) ** 0.5, torch.arange(len(asks))
    query[rows, asks], key[rows, has] = scale, 1
    query[-1, _ONE], key[-1, _IS_BOS] = scale, len(asks) + bos_lead
    value[0, read] = 1
    _weight(attention, "out")[write, head * len(query)] = gain


def _set_digit_layer(mlp: nn.Module) -> None:
    """This column minus the digit just written is -1 or 0 without a carry out, and 9 or 10 with one.

    So z = next column + (that difference + 1/2) / 10 lies within 0.05 of the next column plus the carry.
    Three ReLUs make a tent around each whole z, and the tents at d and d + 10 vote for the digit d.
    """
    up, down = _weight(mlp, "up"), _weight(mlp, "down")
    up[:, _NEXT_COLUMN], up[:, _THIS_COLUMN], up[:, _VALUE] = 1, 0.1, -0.1
    up[:, _ONE] = 0.05 - torch.tensor(_KNOTS)
    for total in range(20):
        down[_DIGIT_SLOTS + total % 10, total : total + 3] += torch.tensor([1.0, -2.0, 1.0])


def _set_output(head: Tensor) -> None:
    """A digit scores about 1. At the end of a number, `>` scores 3, or after the last operand EOS does."""
    head[:10, _DIGIT_SLOTS:_CODES] = torch.eye(10)
    columns = [_NUMBER_ENDS, _NO_OPERAND, _ONE]  # the second is 3 if there is no operand left, and 2 if there is
    head[VOCABULARY.index(">"), columns] = torch.tensor([3.0, -2.0, 4.0])
    head[VOCABULARY.index(EOS), columns] = torch.tensor([3.0, 2.0, -6.0])
    head *= 10
