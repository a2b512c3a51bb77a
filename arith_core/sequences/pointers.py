"""A head that names a masked term by one of its differences.

It picks a stencil that ends or starts at the term, and says what that difference is: either a small number, or the
same as at another place, to which it points. One softmax spans all these choices, and "none of them".
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.sequences.differences import REACH, SMALL, STENCILS, differences
from arith_core.sequences.features import MaskedBatch

# Each anchor is a stencil, the masked term's lag in it, and that term's weight, which must be 1 or -1.
_ANCHORS = [
    (index, lag, stencil[lag])
    for index, stencil in enumerate(STENCILS.values())
    for lag in sorted({0, len(stencil) - 1})
    if abs(stencil[lag]) == 1
]
_N_WITH_CLASSES = 5  # the term, and the first and second differences from either side
_LONGEST_LAG, _D_KEY, _N_CLUES = 40, 32, 4
_HIDDEN = -1e4


class Choices(NamedTuple):
    values: Tensor  # [n_masked, choices]: the integer that each choice stands for
    log_probs: Tensor  # [n_masked, choices]
    open: Tensor  # [n_masked, choices]: False where a term that it needs is missing
    log_none: Tensor  # [n_masked]


class PointerHead(nn.Module):
    anchors: Tensor

    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.tensor(_ANCHORS).T, persistent=False)
        self.key = nn.Linear(d_model, _D_KEY)
        self.query = nn.Linear(d_model, len(_ANCHORS) * (_D_KEY + _N_CLUES + 1))
        self.by_lag = nn.Parameter(torch.zeros(len(_ANCHORS), 2 * _LONGEST_LAG + 3))
        self.classes = nn.Linear(d_model, _N_WITH_CLASSES * len(SMALL) + 1)

    def forward(self, hidden: Tensor, batch: MaskedBatch) -> Choices:
        """`hidden` is [batch, seq, d_model]."""
        length, device = hidden.shape[1], hidden.device
        stencil, lag, sign = self.anchors
        row, site = (batch.where // length)[:, None], (batch.where % length)[:, None] + lag
        value, missing = differences(batch)
        own, usable = value[row, stencil, site], missing[row, stencil, site] == 1  # [n_masked, anchors]
        value, whole = value[..., :length], missing[..., :length] == 0

        state = batch.at_masked(hidden)
        query, gates, prior = self.query(state).unflatten(-1, (len(_ANCHORS), -1)).split([_D_KEY, _N_CLUES, 1], -1)
        distance = (site[..., None] - torch.arange(length, device=device)).clamp(-_LONGEST_LAG - 1, _LONGEST_LAG + 1)
        by_lag = self.by_lag.expand(len(state), -1, -1).gather(-1, distance + _LONGEST_LAG + 1)
        scores = query @ self.key(hidden).index_select(0, row[:, 0]).mT * _D_KEY**-0.5 + prior + by_lag
        repeats = [clue[row, stencil].gather(-1, distance.abs()) for clue in _repeats(value, whole)]
        for gate, clue in zip(gates.unbind(-1), repeats + _likeness(value, whole, row, stencil, site), strict=True):
            scores = scores.addcmul(1 + gate[..., None], clue)

        first = slice(_N_WITH_CLASSES)
        classes, none = self.classes(state).split([_N_WITH_CLASSES * len(SMALL), 1], dim=-1)
        small = torch.arange(SMALL.start, SMALL.stop, device=device)
        named = sign[first, None] * (small - own[:, first, None])
        copied = sign[:, None] * (value[row, stencil] - own[..., None])
        is_open = _joined(usable[..., None] & whole[row, stencil], usable[:, first, None].expand_as(named))
        log_probs = _joined(_joined(scores, classes).masked_fill(~is_open, _HIDDEN), none).log_softmax(-1)
        return Choices(_joined(copied, named), log_probs[:, :-1], is_open, log_probs[:, -1])


def _joined(*parts: Tensor) -> Tensor:
    return torch.cat([part.flatten(1) for part in parts], dim=-1)


def _repeats(value: Tensor, whole: Tensor) -> list[Tensor]:
    """Two clues [batch, stencils, lag]: how often each difference repeats after that lag, and whether always."""

    def later(series: Tensor) -> Tensor:
        return functional.pad(series, (0, _LONGEST_LAG))[..., 1:].unfold(-1, series.shape[-1], 1)

    both = later(whole) & whole.unsqueeze(2)
    pairs, equal = both.float().sum(-1), (both & (later(value) == value.unsqueeze(2))).float().sum(-1)
    return [functional.pad(clue, (1, 1)) for clue in (4 * equal / (pairs + 2), (equal == pairs) * pairs.log1p())]


def _likeness(value: Tensor, whole: Tensor, row: Tensor, stencil: Tensor, site: Tensor) -> list[Tensor]:
    """Two clues [n_masked, anchors, seq]: how many of the differences around a place equal those around the site."""
    length, never = value.shape[-1], 2**62
    around = functional.pad(value.where(whole, never), (3, 3 + REACH), value=never)[row, stencil]

    def matches(step: int) -> Tensor:
        here = around.gather(-1, site[..., None] + 3 + step)
        return (around[..., 3 + step :][..., :length] == here.where(here != never, -never)).to(torch.int8)

    return [(matches(-1) + matches(1)).float(), (matches(-3) + matches(-2) + matches(2) + matches(3)).float()]


def likeliest(choices: Choices, count: int) -> tuple[Tensor, Tensor]:
    """The `count` likeliest distinct values and their probabilities. Many choices stand for the same value."""
    best = choices.log_probs.topk(4 * count)
    values, order = choices.values.gather(1, best.indices).sort()
    slot = functional.pad((values.diff() != 0).cumsum(-1), (1, 0))
    merged = torch.zeros_like(best.values).scatter_add(1, slot, best.values.exp().gather(1, order)).topk(count)
    return torch.zeros_like(values).scatter(1, slot, values).gather(1, merged.indices), merged.values
