"""A decoder over digits and signs."""

from torch import Tensor, nn

from arith_core.coupling.tokens import VOCABULARY
from arith_core.nn import Architecture, KVCache, Learned, Positions, Transformer


class ScratchpadModel(nn.Module):
    def __init__(self, arch: Architecture, positions: Positions) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(VOCABULARY), arch.d_model)
        self.body = Transformer(arch, positions)
        self.head = nn.Linear(arch.d_model, len(VOCABULARY), bias=False)

    def forward(self, tokens: Tensor, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """Logits [batch, seq, vocabulary]. The baselines are never shown the coupled IDs."""
        coupled = isinstance(self.body.positions, Learned)
        logits: Tensor = self.head(self.body(self.embed(tokens), ids if coupled else None, cache=cache).hidden)
        return logits
