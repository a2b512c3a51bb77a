"""Residues in, one residue out: as points on the circle, or as tokens."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.nn import Architecture, Learned, Transformer
from arith_core.training.task import device_of

_PROBLEMS_PER_PASS = 250


def token_table(n_tokens: int, d_model: int) -> nn.Embedding:
    """Smaller than torch's default, so that a short run can move the embeddings to where the task needs them."""
    table = nn.Embedding(n_tokens, d_model)
    nn.init.normal_(table.weight, std=0.2)
    return table


class ResidueModel(nn.Module):
    """An encoder with max pooling. By default it reads and writes points, and has no positions, as a sum needs none."""

    def __init__(
        self,
        arch: Architecture,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        n_positions: int | None = None,
    ) -> None:
        super().__init__()
        self.embed = token_table(input_tokens, arch.d_model) if input_tokens else nn.Linear(2, arch.d_model)
        self.body = Transformer(arch, Learned([n_positions - 1], arch.d_model) if n_positions else None)
        self.head = nn.Linear(arch.d_model, output_tokens or 2)

    def forward(self, terms: Tensor, ids: Tensor | None = None) -> Tensor:
        """Points [batch, seq, 2] or tokens [batch, seq], to a point [batch, 2] or logits [batch, tokens]."""
        output: Tensor = self.head(self.body(self.embed(terms), ids).hidden.max(dim=1).values)
        return output


@torch.no_grad()
def predict(model: nn.Module, inputs: NDArray[np.float32] | NDArray[np.int64]) -> NDArray[np.float64]:
    chunks = torch.split(torch.from_numpy(inputs), _PROBLEMS_PER_PASS)
    return torch.cat([model(chunk.to(device_of(model))).cpu() for chunk in chunks]).numpy().astype(float)
