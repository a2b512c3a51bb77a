"""The transformer body: vectors in, vectors out. Each study adds its own embedding and heads."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.nn.cache import KVCache
from arith_core.nn.positions import Positions


@dataclass(frozen=True, kw_only=True)
class Architecture:
    n_layers: int
    n_heads: int
    d_model: int
    d_head: int
    d_mlp: int
    causal: bool = False
    activation: Literal["gelu", "geglu", "relu"] = "gelu"
    norm: Literal["layer", "rms", "none"] = "layer"
    post_norm: bool = False  # normalise each residual sum too, not only each sublayer's input
    bias: bool = True
    dropout: float = 0.0
    bf16: bool = False  # autocast the blocks while training; what comes before and after them stays in float32


class Activations(NamedTuple):
    hidden: Tensor  # [batch, seq, d_model]
    patterns: list[Tensor]  # for each layer [batch, heads, seq, keys]; empty unless asked for


class _Context(NamedTuple):
    """What every layer of one forward pass shares."""

    positions: Positions
    ids: Tensor
    key_ids: Tensor
    visible: Tensor | None  # None: every key, or the plain causal triangle in a decoder
    cache: KVCache | None
    patterns: list[Tensor] | None
    memory: Tensor | None


def _norm(arch: Architecture, wanted: bool = True) -> nn.Module:
    if not wanted or arch.norm == "none":
        return nn.Identity()
    return nn.LayerNorm(arch.d_model) if arch.norm == "layer" else nn.RMSNorm(arch.d_model, eps=1e-6)


def _dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """On a CPU, torch draws a random number for each element, which is a fifth of a step. Here one serves four."""
    if not (training and rate and x.is_cpu) or torch.compiler.is_compiling():
        return functional.dropout(x, rate, training)
    dropped = int(rate * 2**16)
    words = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - 2**15
    return x * kept.to(x.dtype).mul_(2**16 / (2**16 - dropped))


class _Attention(nn.Module):
    def __init__(self, arch: Architecture, layer: int) -> None:
        super().__init__()
        self.arch, self.layer = arch, layer
        width = arch.n_heads * arch.d_head
        # Three matrices and not one, so that Muon orthogonalises each on its own.
        self.query = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.key = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.value = nn.Linear(arch.d_model, width, bias=arch.bias)
        self.out = nn.Linear(width, arch.d_model, bias=arch.bias)

    def forward(self, x: Tensor, source: Tensor, context: _Context) -> Tensor:
        query, key, value = (
            projected.unflatten(-1, (self.arch.n_heads, -1)).transpose(1, 2)
            for projected in (self.query(x), self.key(source), self.value(source))
        )
        query, key = context.positions.rotate(query, context.ids), context.positions.rotate(key, context.ids)
        if context.cache is not None:
            key = context.cache.extend(f"key{self.layer}", key)
            value = context.cache.extend(f"value{self.layer}", value)
        mixed: Tensor = self.out(self._attend(query, key, value, context).transpose(1, 2).flatten(2))
        return mixed

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, context: _Context) -> Tensor:
        dropout = self.arch.dropout if self.training else 0.0
        bias = context.positions.bias(self.layer, context.ids, context.key_ids)
        visible = context.visible
        # The CPU's fused kernel has no dropout, and in bfloat16 it is several times slower than two plain products.
        fused = not (query.is_cpu and (dropout or query.dtype == torch.bfloat16))
        if fused and bias is None and context.patterns is None:
            is_causal = self.arch.causal and visible is None
            return functional.scaled_dot_product_attention(query, key, value, visible, dropout, is_causal)
        if self.arch.causal and visible is None:
            visible = _triangle(query.shape[-2], key.shape[-2], query.device)
        scores = query @ key.mT * self.arch.d_head**-0.5
        if bias is not None:
            scores = scores + bias
        if visible is not None:
            scores = scores.masked_fill(~visible, -torch.inf)
        pattern = scores.softmax(-1)
        if context.patterns is not None:
            context.patterns.append(pattern)
        return _dropout(pattern, dropout, self.training) @ value


class _MLP(nn.Module):
    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.up = nn.Linear(arch.d_model, arch.d_mlp, bias=arch.bias)
        self.gate = nn.Linear(arch.d_model, arch.d_mlp, bias=arch.bias) if arch.activation == "geglu" else None
        self.activation = nn.ReLU() if arch.activation == "relu" else nn.GELU()
        self.dropout = arch.dropout
        self.down = nn.Linear(arch.d_mlp, arch.d_model, bias=arch.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        out: Tensor = self.down(_dropout(hidden, self.dropout, self.training))
        return out


class _Block(nn.Module):
    def __init__(self, arch: Architecture, layer: int) -> None:
        super().__init__()
        self.before_attention, self.after_attention = _norm(arch), _norm(arch, arch.post_norm)
        self.attention = _Attention(arch, layer)
        self.before_mlp, self.after_mlp = _norm(arch), _norm(arch, arch.post_norm)
        self.mlp = _MLP(arch)
        self.dropout = arch.dropout

    def forward(self, x: Tensor, context: _Context, only: Tensor | None) -> Tensor:
        normed = self.before_attention(x)
        source = normed if context.memory is None else self.before_attention(context.memory)
        x = self.after_attention(x + _dropout(self.attention(normed, source, context), self.dropout, self.training))
        if only is not None:
            x = x.flatten(0, 1).index_select(0, only)
        out: Tensor = self.after_mlp(x + _dropout(self.mlp(self.before_mlp(x)), self.dropout, self.training))
        return out


def _triangle(n_queries: int, n_keys: int, device: torch.device) -> Tensor:
    """The causal mask, where the queries are the last of the keys."""
    return torch.ones(n_queries, n_keys, dtype=torch.bool, device=device).tril(n_keys - n_queries)


class Transformer(nn.Module):
    """A pre-norm encoder, or with `causal` a decoder."""

    def __init__(self, arch: Architecture, positions: Positions | None = None) -> None:
        super().__init__()
        self.arch = arch
        self.positions = positions or Positions()
        self.blocks = nn.ModuleList(_Block(arch, layer) for layer in range(arch.n_layers))
        self.final_norm = _norm(arch, not arch.post_norm)

    def forward(
        self,
        x: Tensor,
        ids: Tensor | None = None,
        *,
        real: Tensor | None = None,
        cache: KVCache | None = None,
        patterns: bool = False,
        memory: Tensor | None = None,
        only: Tensor | None = None,
    ) -> Activations:
        """`x` is [batch, seq, d_model]; `ids` default to 0, 1, 2...; `real` [batch, keys] is False at padding.

        Given `memory` [batch, keys, d_model], the tokens attend to that, and not to one another.
        Given `only`, indices into batch × seq, `hidden` has just those rows, and the last MLP skips the others.
        """
        if memory is not None and self.arch.causal:
            raise ValueError("a decoder cannot attend to a memory, whose keys have no order")
        if cache is not None and not self.arch.causal:
            raise ValueError("an encoder cannot use a cache: its earlier tokens depend on the later ones")
        seq, past = x.shape[1], cache.length if cache is not None else 0
        if ids is None:
            ids = torch.arange(past, past + seq, device=x.device).view(1, seq, 1)
        visible = real[:, None, None, :] if real is not None else None
        if self.arch.causal and (past or visible is not None):
            triangle = _triangle(seq, past + seq, x.device)
            visible = triangle if visible is None else triangle & visible
        key_ids = cache.extend("ids", ids) if cache is not None else ids
        context = _Context(self.positions, ids, key_ids, visible, cache, [] if patterns else None, memory)
        x = self.positions.embed(x, ids)
        with torch.autocast(x.device.type, torch.bfloat16) if self.arch.bf16 and self.training else nullcontext():
            for block in self.blocks:
                x = block(x, context, only if block is self.blocks[-1] else None)
        if cache is not None:
            cache.length += seq
        return Activations(self.final_norm(x), context.patterns or [])
