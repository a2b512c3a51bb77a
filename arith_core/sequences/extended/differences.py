"""Fixed differences of the visible terms, and the input stream that shows them to the network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.sequences.features import MaskedBatch
from arith_core.sequences.residues import WHOLE_LIMIT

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
# The stencils with tables, and how many places on each is read. One place on, a difference over two steps spans a term
# even if that is masked.
_EMBEDDED = {"term": 0, "first difference": 0, "second difference": 0, "difference over two steps": 1}
_TABLE_SIZE = len(SMALL) + 1  # the last row stands for all other values
_N_FEATURES = 3 * len(STENCILS) + 4  # at one place: three for each stencil, and the growth


class Differences(NamedTuple):
    value: Tensor  # [batch, stencils, seq + REACH], with 0 in place of each missing term
    missing: Tensor  # the same shape: how many of its terms are masked, too large or past an end


def differences(batch: MaskedBatch) -> Differences:
    known = batch.real & ~batch.masked & (batch.value != WHOLE_LIMIT)
    terms = _at_each_lag(batch.value * known)
    present = _at_each_lag(known.long())
    value, missing = [], []
    for stencil in STENCILS.values():
        lags = [lag for lag, weight in enumerate(stencil) if weight]
        value.append(torch.stack([stencil[lag] * terms[lag] for lag in lags]).sum(0))
        missing.append(len(lags) - torch.stack([present[lag] for lag in lags]).sum(0))
    return Differences(torch.stack(value, 1), torch.stack(missing, 1))


def _at_each_lag(series: Tensor) -> list[Tensor]:
    """From [batch, seq], one [batch, seq + REACH] for each lag, whose place n holds that of n − lag."""
    return [functional.pad(series, (lag, REACH - lag)) for lag in range(REACH + 1)]


class DifferenceStream(nn.Module):
    def __init__(self, d_model: int) -> None:
        super().__init__()
        self.sizes = nn.Linear(2 * _N_FEATURES, d_model)
        self.tables = nn.EmbeddingBag(len(_EMBEDDED) * _TABLE_SIZE, d_model, mode="sum")
        nn.init.normal_(self.tables.weight, std=0.2)

    def forward(self, batch: MaskedBatch) -> Tensor:
        """[batch, seq, d_model]: the differences' rough sizes, and the exact values of the small ones."""
        found = differences(batch)
        value = found.value.transpose(1, 2)  # [batch, seq + REACH, stencils]
        whole = found.missing.transpose(1, 2) == 0
        exact = self._exact_values(value, whole, batch.real.shape[1])
        return self._rough_sizes(value, whole, batch) + exact

    def _rough_sizes(self, value: Tensor, whole: Tensor, batch: MaskedBatch) -> Tensor:
        length = batch.real.shape[1]
        is_zero = whole & (value == 0)
        size = whole * value.float().asinh() / 4
        of_stencils = torch.cat([whole, is_zero, size], dim=-1)[:, : length + 1]
        features = torch.cat([of_stencils, _growth(batch)], dim=-1)  # [batch, seq + 1, features]
        here_and_next = torch.cat([features[:, :-1], features[:, 1:]], dim=-1)
        vectors: Tensor = self.sizes(here_and_next)
        return vectors

    def _exact_values(self, value: Tensor, whole: Tensor, length: int) -> Tensor:
        is_small = whole & (value >= SMALL.start) & (value < SMALL.stop)
        classes = (value - SMALL.start).where(is_small, len(SMALL))
        rows = []
        for table, (name, ahead) in enumerate(_EMBEDDED.items()):
            stencil = list(STENCILS).index(name)
            rows.append(table * _TABLE_SIZE + classes[:, ahead : ahead + length, stencil])
        bags = torch.stack(rows, dim=-1)  # [batch, seq, tables]
        vectors: Tensor = self.tables(bags.flatten(0, 1)).unflatten(0, bags.shape[:2])
        return vectors


def _growth(batch: MaskedBatch) -> Tensor:
    """[batch, seq + 1, 4]: the first two differences of the magnitude, each on a coarse and a fine scale."""
    seen = functional.pad(batch.real & ~batch.masked, (2, 1))
    size = functional.pad(batch.magnitude, (2, 1))
    has_first = seen[:, 1:] & seen[:, :-1]
    has_second = has_first[:, 1:] & has_first[:, :-1]
    first = size.diff() * has_first
    second = first.diff() * has_second
    both = torch.stack([first[:, 1:], second], dim=-1)
    return torch.cat([both.asinh(), (1000 * both).asinh() / 6], dim=-1)
