"""Residues in, one residue out: as points on the circle, or as tokens."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.nn import Architecture, Learned, Transformer
from arith_core.training.batches import device_of, tokens_per_pass

_PROBLEMS_PER_PASS = 250
_SMALL_START = 0.02  # GPT-2's standard deviation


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
        side_by_side: int | None = None,
    ) -> None:
        """Given `side_by_side`, the head reads that many positions in place of their pool."""
        super().__init__()
        self.pools = side_by_side is None
        self.embed = token_table(input_tokens, arch.d_model) if input_tokens else nn.Linear(2, arch.d_model)
        positions = Learned([n_positions - 1], arch.d_model) if n_positions else None
        self.body = Transformer(arch, positions)
        self.head = nn.Linear(arch.d_model * (side_by_side or 1), output_tokens or 2)

    def forward(self, terms: Tensor, ids: Tensor | None = None) -> Tensor:
        """Points [batch, seq, 2] or tokens [batch, seq], to a point [batch, 2] or logits [batch, tokens]."""
        hidden = self.body(self.embed(terms), ids).hidden  # [batch, seq, d_model]
        summary = hidden.max(dim=1).values if self.pools else hidden.flatten(1)
        output: Tensor = self.head(summary)
        return output


def start_small(model: nn.Module, n_layers: int) -> None:
    """The authors' first weights. What writes to the residual stream starts smaller still, as it adds up by layer."""
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            writes_to_stream = name.endswith(("attention.out", "mlp.down"))
            std = _SMALL_START / math.sqrt(2 * n_layers) if writes_to_stream else _SMALL_START
            nn.init.normal_(module.weight, std=std)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


@torch.no_grad()
def predict(model: nn.Module, inputs: NDArray[np.float32] | NDArray[np.int64]) -> NDArray[np.float64]:
    chunks = torch.split(torch.from_numpy(inputs), tokens_per_pass(model, _PROBLEMS_PER_PASS))
    outputs = [model(chunk.to(device_of(model))).cpu() for chunk in chunks]
    return torch.cat(outputs).numpy().astype(float)
