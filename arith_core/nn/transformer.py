"""The transformer body: vectors in, vectors out. Each study adds its own embedding and heads."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from arith_core.nn.architecture import Architecture
from arith_core.nn.attention import Context, causal_triangle
from arith_core.nn.block import Block, build_norm
from arith_core.nn.cache import KVCache
from arith_core.nn.positions import Positions
from arith_core.nn.shortcuts import run_with_shortcuts


class Activations(NamedTuple):
    hidden: Tensor  # [batch, seq, d_model]
    patterns: list[Tensor]  # for each layer [batch, heads, seq, keys]; empty unless asked for


class Transformer(nn.Module):
    """A pre-norm encoder, or with `causal` a decoder."""

    def __init__(self, arch: Architecture, positions: Positions | None = None) -> None:
        super().__init__()
        self.arch = arch
        self.positions = positions or Positions()
        self.blocks = nn.ModuleList(Block(arch, layer) for layer in range(arch.n_layers))
        self.final_norm = build_norm(arch, arch.has_final_norm)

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
        context = self._context(x, ids, real, cache, patterns)

        x = self.positions.embed(x, context.ids)
        with self._precision(x.device):
            if memory is None and only is None:
                for block in self.blocks:
                    x = block(x, context)
            else:
                x = run_with_shortcuts(cast(list[Block], self.blocks), x, context, memory, only)
        hidden = self.final_norm(x)

        if cache is not None:
            cache.length += context.ids.shape[1]
        return Activations(hidden, context.patterns or [])

    def _context(
        self, x: Tensor, ids: Tensor | None, real: Tensor | None, cache: KVCache | None, patterns: bool
    ) -> Context:
        if cache is not None and not self.arch.causal:
            raise ValueError("an encoder cannot use a cache: its earlier tokens depend on the later ones")
        seq = x.shape[1]
        past = cache.length if cache is not None else 0
        if ids is None:
            ids = torch.arange(past, past + seq, device=x.device).view(1, seq, 1)
        key_ids = cache.extend("ids", ids) if cache is not None else ids

        visible = real[:, None, None, :] if real is not None else None  # [batch, 1, 1, keys]
        if self.arch.causal and (past or visible is not None):
            triangle = causal_triangle(seq, past + seq, x.device)
            visible = triangle if visible is None else triangle & visible
        return Context(self.positions, ids, key_ids, visible, cache, [] if patterns else None)

    def _precision(self, device: torch.device) -> AbstractContextManager[object]:
        if self.arch.bf16 and self.training:
            # Autocast's cache of converted weights must not outlive a step that a CUDA graph records.
            return torch.autocast(device.type, torch.bfloat16, cache_enabled=device.type != "cuda")
        return nullcontext()
