"""Dropout, with a speed trick for the CPU.

There torch draws one random number for each element, which takes a fifth of a training step. Here one random
64-bit word decides four elements.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_OUTCOMES = 2**16  # of the 16 bits that decide one element
_ELEMENTS_PER_WORD = 4


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    @property
    def active(self) -> bool:
        return self.training and self.rate > 0

    def forward(self, x: Tensor) -> Tensor:
        if not self.active:
            return x
        if x.is_cpu and not torch.compiler.is_compiling():
            return _dropout_by_words(x, self.rate)
        return functional.dropout(x, self.rate)


def _dropout_by_words(x: Tensor, rate: float) -> Tensor:
    n_words = math.ceil(x.numel() / _ELEMENTS_PER_WORD)
    words = torch.empty(n_words, dtype=torch.int64).random_(-(2**63), None)
    draws = words.view(torch.int16)[: x.numel()].view(x.shape)  # uniform from -2^15 up
    n_dropping = int(rate * _OUTCOMES)
    kept = draws >= n_dropping - _OUTCOMES // 2
    scale = _OUTCOMES / (_OUTCOMES - n_dropping)
    return x * kept.to(x.dtype).mul_(scale)
