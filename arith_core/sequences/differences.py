"""Fixed differences of the visible terms, and the input stream that shows them to the network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.sequences.features import WHOLE_LIMIT, MaskedBatch

# The weights of a(n), a(n-1), a(n-2)... None is ever fitted to a sequence.
STENCILS = {
    "term": (1,),
    "first difference": (1, -1),
    "second difference": (1, -2, 1),
    "third difference": (1, -3, 3, -1),
    "fourth difference": (1, -4, 6, -4, 1),
    "difference over two steps": (1, 0, -1),
    "second difference over two steps": (1, 0, -2, 0, 1),
    "excess over the last two terms": (1, -1, -1),
    "excess over twice the last term": (1, -2),
}
REACH = max(map(len, STENCILS.values())) - 1
SMALL = range(-64, 128)  # values that have an embedding, and a class, of their own
_EMBEDDED = [0, 1, 2, 5]  # the stencils with tables


class Differences(NamedTuple):
    value: Tensor  # [batch, stencils, seq + REACH], with 0 in place of each missing term
    missing: Tensor  # the same shape: how many of its terms are masked, too large or past an end


def differences(batch: MaskedBatch) -> Differences:
    known = batch.real & ~batch.masked & (batch.value != WHOLE_LIMIT)
    length = known.shape[1] + REACH
    padded = functional.pad(torch.stack([batch.value * known, known.long()]), (REACH, REACH))
    terms, present = zip(*(padded[..., REACH - lag :][..., :length] for lag in range(REACH + 1)), strict=True)
    value, missing = [], []
    for stencil in STENCILS.values():
        lags = [lag for lag, weight in enumerate(stencil) if weight]
        value.append(torch.stack([stencil[lag] * terms[lag] for lag in lags]).sum(0))
        missing.append(len(lags) - torch.stack([present[lag] for lag in lags]).sum(0))
    return Differences(torch.stack(value, 1), torch.stack(missing, 1))


class DifferenceStream(nn.Module):
    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.sizes = nn.Linear(2 * (3 * len(STENCILS) + 4), d_model)
        self.tables = nn.EmbeddingBag(len(_EMBEDDED) * (len(SMALL) + 1), d_model, mode="sum")
        nn.init.normal_(self.tables.weight, std=0.2)

    def forward(self, batch: MaskedBatch) -> Tensor:
        value, missing = (part.transpose(1, 2) for part in differences(batch))
        whole, length = missing == 0, batch.real.shape[1]
        sizes = torch.cat([whole, whole & (value == 0), whole * value.float().asinh() / 4], dim=-1)[:, : length + 1]
        both = torch.cat([sizes, _growth(batch)], dim=-1)
        small = whole & (value >= SMALL.start) & (value < SMALL.stop)
        classes = (value - SMALL.start).where(small, len(SMALL))
        # The difference over two steps is taken one place on, where it spans this term even if that is masked.
        picked = torch.stack([classes[:, int(k == 5) :, k][:, :length] for k in _EMBEDDED], dim=-1)
        picked = picked + (len(SMALL) + 1) * torch.arange(len(_EMBEDDED), device=picked.device)
        embedded = self.tables(picked.flatten(0, 1)).unflatten(0, batch.real.shape)
        stream: Tensor = self.sizes(torch.cat([both[:, :-1], both[:, 1:]], dim=-1)) + embedded
        return stream


def _growth(batch: MaskedBatch) -> Tensor:
    """[batch, seq + 1, 4]: the first two differences of the magnitude, each on a coarse and a fine scale."""
    seen, size = (functional.pad(part, (2, 1)) for part in (batch.real & ~batch.masked, batch.magnitude))
    pair = seen[:, 1:] & seen[:, :-1]
    first = size.diff() * pair
    both = torch.stack([first[:, 1:], first.diff() * (pair[:, 1:] & pair[:, :-1])], dim=-1)
    return torch.cat([both.asinh(), (1000 * both).asinh() / 6], dim=-1)
