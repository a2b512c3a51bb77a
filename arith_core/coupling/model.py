"""A decoder over digits and signs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.coupling.tokens import vocabulary_size
from arith_core.nn import Activations, Architecture, KVCache, Learned, Positions, Transformer
from arith_core.nn.attention import Attention
from arith_guess.errors import UserError

# The paper's block: gated GELU, and RMSNorm before and after.
BLOCK = {"activation": "geglu", "norm": "rms", "post_norm": True, "bias": False}
T5_BLOCK = BLOCK | {"scale_scores": False, "final_norm": True}


class Sharpened(Learned):
    """Past the paper: position coupling, with every attention score multiplied by `factor` except in training.

    A long problem has more keys, which dilute the few that matter.
    """

    rotates_only_in_tests = True  # so that the compiled kernels may train it

    def __init__(self, largest_ids: Sequence[int], d_model: int, factor: float) -> None:
        super().__init__(largest_ids, d_model)
        self.factor = factor

    def rotate(self, x: Tensor, ids: Tensor) -> Tensor:
        # This hook sees the queries and the keys, so each takes the square root.
        return x if self.training else x * self.factor**0.5


class ScratchpadModel(nn.Module):
    def __init__(
        self,
        arch: Architecture,
        positions: Positions,
        coupled: bool = True,
        n_tokens: int = vocabulary_size(),
        tied: bool = False,
    ) -> None:
        """Unless `coupled`, the position scheme gets 0, 1, 2... and is never shown the coupled IDs.

        If `tied`, the embedding serves as the head too.
        """
        super().__init__()
        self.coupled, self.tied = coupled, tied
        self.embed = nn.Embedding(n_tokens, arch.d_model)
        self.body = Transformer(arch, positions)
        if not tied:
            self.head = nn.Linear(arch.d_model, n_tokens, bias=False)
        if not arch.scale_scores:
            self._start_queries_small(arch)

    def forward(self, tokens: Tensor, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """Tokens [batch, seq] and their IDs [batch, seq, levels], to logits [batch, seq, vocabulary]."""
        hidden = self.activations(tokens, ids, cache=cache).hidden  # [batch, seq, d_model]
        if self.tied:
            # An embedding has a length of √d_model, which would make the first logits huge.
            return functional.linear(hidden * hidden.shape[-1] ** -0.5, self.embed.weight)
        logits: Tensor = self.head(hidden)
        return logits

    def activations(
        self, tokens: Tensor, ids: Tensor, *, cache: KVCache | None = None, patterns: bool = False
    ) -> Activations:
        x = self.embed(tokens)  # [batch, seq, d_model]
        result: Activations = self.body(x, self._ids(tokens, ids, cache), cache=cache, patterns=patterns)
        return result

    @property
    def reads_tokens(self) -> bool:
        """Whether its position scheme assigns IDs of its own."""
        return type(self.body.positions).assign is not Positions.assign

    def _ids(self, tokens: Tensor, coupled_ids: Tensor, cache: KVCache | None) -> Tensor | None:
        if not self.reads_tokens:
            return coupled_ids if self.coupled else None
        if cache is not None:
            raise ValueError("a scheme that assigns IDs must see all the tokens at once, so it cannot use a cache")
        in_order = torch.arange(tokens.shape[1], device=tokens.device).view(1, -1, 1)
        return self.body.positions.assign(tokens, coupled_ids if self.coupled else in_order)

    @property
    def largest_ids(self) -> list[int]:
        """Of the coupled IDs. Their tables have a row for each that the test grid of their run needed, and no more."""
        positions = self.body.positions
        has_tables = self.coupled and isinstance(positions, Learned)
        return [
            len(table.weight) - 1 for table in positions.modules() if has_tables and isinstance(table, nn.Embedding)
        ]

    def has_ids(self, needed: Sequence[int]) -> bool:
        return all(wanted <= have for wanted, have in zip(needed, self.largest_ids, strict=False))

    def require_ids(self, needed: Sequence[int]) -> None:
        if not self.has_ids(needed):
            raise UserError(
                f"this size needs position IDs up to {list(needed)}, and the network's tables end at "
                f"{self.largest_ids}; train with a larger test grid or max_id"
            )

    @torch.no_grad()
    def start_orthogonal(self) -> None:
        """Random vectors overlap, so that one ID looks a little like another. These do not, if d_model has room."""
        tables = [module.weight for module in self.modules() if isinstance(module, nn.Embedding)]
        d_model = self.embed.embedding_dim
        rows = nn.init.orthogonal_(torch.empty(sum(map(len, tables)), d_model))
        rows = functional.normalize(rows, dim=-1) * d_model**0.5
        for table, part in zip(tables, rows.split([len(table) for table in tables]), strict=True):
            table.copy_(part)

    @torch.no_grad()
    def scale_ids(self, factor: float) -> None:
        """With shorter vectors for the IDs, a head should find a sign more by its token than by how far away it is."""
        for table in self.body.positions.modules():
            if isinstance(table, nn.Embedding):
                table.weight *= factor

    def _start_queries_small(self, arch: Architecture) -> None:
        """T5 does this in place of dividing the scores by √d_head."""
        for module in self.modules():
            if isinstance(module, Attention):
                nn.init.normal_(module.query.weight, std=(arch.d_model * arch.d_head) ** -0.5)
