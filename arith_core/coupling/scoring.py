"""Exact match of the whole response, on full-length operands."""

from collections.abc import Sequence
from typing import Literal

import torch

from arith_core.coupling.addition import random_operands, write_addition
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.tokens import IGNORED, Example, collate
from arith_core.training.task import random_stream, to_device

_TOKENS_PER_PASS = 4096


def cell_problems(part: Literal["validation", "test"], n_operands: int, n_digits: int, size: int) -> list[Example]:
    """The same problems for every model."""
    rng = random_stream(part, n_operands, n_digits)
    return [write_addition(random_operands(rng, [n_digits] * n_operands)) for _ in range(size)]


@torch.no_grad()
def solved(model: ScratchpadModel, examples: Sequence[Example]) -> list[bool]:
    """Whether greedy decoding writes each whole response, EOS included.

    One teacher-forced pass is enough: decoding follows the true response until its first wrong token.
    """
    verdicts: list[bool] = []
    size = max(1, _TOKENS_PER_PASS // max(len(example.text) for example in examples))
    for start in range(0, len(examples), size):
        batch = to_device(collate(examples[start : start + size]), model)
        right = model(batch.tokens, batch.ids).argmax(-1) == batch.targets
        verdicts += (right | (batch.targets == IGNORED)).all(-1).tolist()
    return verdicts


def cell_accuracy(
    model: ScratchpadModel, part: Literal["validation", "test"], n_operands: int, n_digits: int, size: int
) -> float:
    return sum(solved(model, cell_problems(part, n_operands, n_digits, size))) / size
