"""Multi-head attention."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.nn.architecture import Architecture
from arith_core.nn.cache import KVCache
from arith_core.nn.dropout import Dropout
from arith_core.nn.hooks import HookPoint
from arith_core.nn.positions import Positions


class Context(NamedTuple):
    """What every layer of one forward pass shares."""

    positions: Positions
    ids: Tensor  # [batch, seq, levels]
    key_ids: Tensor  # [batch, keys, levels]
    visible: Tensor | None  # which keys each query may see. None: all, or the plain causal triangle in a decoder
    cache: KVCache | None
    patterns: list[Tensor] | None  # if given, each layer adds its attention pattern


def causal_triangle(n_queries: int, n_keys: int, device: torch.device) -> Tensor:
    """[queries, keys]: True where a key does not come after the query. The queries are the last of the keys."""
    return torch.ones(n_queries, n_keys, dtype=torch.bool, device=device).tril(n_keys - n_queries)


class Attention(nn.Module):
    def __init__(self, arch: Architecture, layer: int) -> None:
        super().__init__()
        self.arch, self.layer = arch, layer
        width = arch.n_heads * arch.d_head
        # Three matrices and not one, so that Muon orthogonalises each on its own.
        self.query = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.key = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.value = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.out = nn.Linear(width, arch.d_model, bias=arch.bias)
        self.dropout = Dropout(arch.dropout)
        self.hook_q, self.hook_k, self.hook_v = (HookPoint(by_head=True) for _ in range(3))
        self.hook_pattern, self.hook_z = HookPoint(by_head=True), HookPoint(by_head=True)

    def forward(self, x: Tensor, source: Tensor, context: Context) -> Tensor:
        """Each token of `x` reads from the tokens of `source`. In self-attention the two are the same."""
        query = self._split_heads(self.query(x))  # [batch, heads, seq, d_head]
        key = self._split_heads(self.key(source))  # [batch, heads, seq, d_head]
        value = self.hook_v(self._split_heads(self.value(source)))  # [batch, heads, seq, d_head]

        query = self.hook_q(context.positions.rotate(query, context.ids))
        key = self.hook_k(context.positions.rotate(key, context.ids))
        if context.cache is not None:
            key = context.cache.extend(f"key{self.layer}", key)  # [batch, heads, keys, d_head]
            value = context.cache.extend(f"value{self.layer}", value)

        bias = context.positions.bias(self.layer, context.ids, context.key_ids)  # [batch, heads, seq, keys]
        if bias is None and self._may_fuse(query, context):
            heads = self._attend_fused(query, key, value, context)
        else:
            heads = self._attend(query, key, value, bias, context)  # [batch, heads, seq, d_head]

        side_by_side = self.hook_z(heads).transpose(1, 2).flatten(2)  # [batch, seq, heads × d_head]
        mixed: Tensor = self.out(side_by_side)  # [batch, seq, d_model]
        return mixed

    def _split_heads(self, projected: Tensor) -> Tensor:
        return torch.unflatten(projected, -1, (self.arch.n_heads, -1)).transpose(1, 2)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, context: Context) -> Tensor:
        scores = query @ key.mT  # [batch, heads, seq, keys]
        if self.arch.scale_scores:
            scores = scores * self.arch.d_head**-0.5
        if bias is not None:
            scores = scores + bias

        visible = context.visible
        if visible is None and self.arch.causal:
            visible = causal_triangle(query.shape[-2], key.shape[-2], query.device)
        if visible is not None:
            scores = scores.masked_fill(~visible, -torch.inf)

        pattern = self.hook_pattern(scores.softmax(-1))
        if context.patterns is not None:
            context.patterns.append(pattern)
        heads: Tensor = self.dropout(pattern) @ value
        return heads

    def _may_fuse(self, query: Tensor, context: Context) -> bool:
        if context.patterns is not None or self.hook_pattern.in_use:
            return False
        # The CPU's fused kernel has no dropout, and in bfloat16 it is several times slower than two plain products.
        return not (query.is_cpu and (self.dropout.active or query.dtype == torch.bfloat16))

    def _attend_fused(self, query: Tensor, key: Tensor, value: Tensor, context: Context) -> Tensor:
        """`_attend` as one kernel, which never forms the pattern."""
        return functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=context.visible,
            dropout_p=self.dropout.rate if self.training else 0.0,
            is_causal=self.arch.causal and context.visible is None,
            scale=None if self.arch.scale_scores else 1.0,
        )
