"""The ranker: a small transformer over a set of candidates, with one softmax over them and "none of these"."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from arith_core.nn import Architecture, Transformer
from arith_core.sequences.model import mlp
from arith_core.sequences.predictor.ranking.clues import N_CLUES, Clues
from arith_core.training.batches import to_device

_PER_PASS = 512


class ClueBatch(NamedTuple):
    clues: Tensor  # [batch, candidates, N_CLUES]
    real: Tensor  # [batch, candidates]
    right: Tensor  # [batch]: the row of the true term


def collate(tables: Sequence[Clues], right: Sequence[int] = ()) -> ClueBatch:
    lengths = np.array([len(table) for table in tables])
    real = np.arange(lengths.max()) < lengths[:, None]
    grid = np.zeros((*real.shape, N_CLUES), dtype=np.float32)
    grid[real] = np.concatenate(tables)
    return ClueBatch(torch.from_numpy(grid), torch.from_numpy(real), torch.tensor(right, dtype=torch.long))


class Ranker(nn.Module):
    def __init__(self, arch: Architecture, n_clues: int) -> None:
        super().__init__()
        self.n_clues = n_clues
        self.embed = mlp(n_clues, arch.d_mlp, arch.d_model)
        self.body = Transformer(arch)
        self.head = nn.Linear(arch.d_model, 1)
        self.direct = nn.Linear(n_clues, 1, bias=False)

    def forward(self, batch: ClueBatch) -> Tensor:
        """Logits [batch, candidates]."""
        clues = batch.clues[..., : self.n_clues]
        hidden = self.body(self.embed(clues), real=batch.real).hidden  # [batch, candidates, d_model]
        logits: Tensor = self.head(hidden) + self.direct(clues)
        return logits[..., 0].masked_fill(~batch.real, -torch.inf)

    @torch.no_grad()
    def confidences(self, tables: Sequence[Clues]) -> list[Clues]:
        """For each table, the probability of each candidate; what is missing from 1 is that of "none"."""
        found = []
        for start in range(0, len(tables), _PER_PASS):
            part = tables[start : start + _PER_PASS]
            chances = self(to_device(collate(part), self)).softmax(-1).cpu().numpy()
            found += [row[1 : len(table)] for row, table in zip(chances, part, strict=True)]
        return found
