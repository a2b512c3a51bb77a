"""A decoder over digits and signs."""

from torch import Tensor, nn

from arith_core.coupling.tokens import vocabulary_size
from arith_core.nn import Activations, Architecture, KVCache, Positions, Transformer

# The paper's block: gated GELU, and RMSNorm before and after.
BLOCK = {"activation": "geglu", "norm": "rms", "post_norm": True, "bias": False}


class ScratchpadModel(nn.Module):
    def __init__(
        self, arch: Architecture, positions: Positions, coupled: bool = True, n_tokens: int = vocabulary_size()
    ) -> None:
        """Unless `coupled`, the position scheme gets 0, 1, 2... and is never shown the coupled IDs."""
        super().__init__()
        self.coupled = coupled
        self.embed = nn.Embedding(n_tokens, arch.d_model)
        self.body = Transformer(arch, positions)
        self.head = nn.Linear(arch.d_model, n_tokens, bias=False)

    def forward(self, tokens: Tensor, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """Logits [batch, seq, vocabulary]."""
        logits: Tensor = self.head(self.activations(tokens, ids, cache=cache).hidden)
        return logits

    def activations(
        self, tokens: Tensor, ids: Tensor, *, cache: KVCache | None = None, patterns: bool = False
    ) -> Activations:
        result: Activations = self.body(
            self.embed(tokens), ids if self.coupled else None, cache=cache, patterns=patterns
        )
        return result
