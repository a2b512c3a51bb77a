"""Decoders with RoPE: one over symbols, and one that reads and writes residues as points on the circle."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.modular.angles import point_losses
from arith_core.modular.model import token_table
from arith_core.modular.strings.problems import EOS, MARKERS
from arith_core.nn import Architecture, KVCache, Rotary, Transformer


class Decoder(nn.Module, ABC):
    def __init__(self, arch: Architecture, q: int, n_outputs: int) -> None:
        super().__init__()
        self.q = q
        self.body = Transformer(arch, Rotary())
        self.head = nn.Linear(arch.d_model, n_outputs)

    @abstractmethod
    def embed(self, tokens: Tensor) -> Tensor: ...

    @abstractmethod
    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """One for each token."""

    @abstractmethod
    def choose(self, outputs: Tensor) -> Tensor: ...

    def forward(self, tokens: Tensor, cache: KVCache | None = None, only: Tensor | None = None) -> Tensor:
        """[batch, seq, outputs]; or given `only`, indices into batch × seq, just those rows."""
        hidden = self.body(self.embed(tokens), cache=cache, only=only).hidden
        outputs: Tensor = self.head(hidden)
        return outputs

    def generate(self, prompts: Tensor, n_tokens: int) -> Tensor:
        """Greedy decoding."""
        cache = KVCache(prompts.shape[1] + n_tokens)
        unread, written = prompts, []
        for _ in range(n_tokens):
            last_outputs = self(unread, cache)[:, -1:]
            unread = self.choose(last_outputs)  # [batch, 1]
            written.append(unread)
        return torch.cat(written, dim=1)


class SymbolDecoder(Decoder):
    def __init__(self, arch: Architecture, q: int) -> None:
        super().__init__(arch, q, q + len(MARKERS))
        self.table = token_table(q + len(MARKERS), arch.d_model)

    def embed(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self.table(tokens + len(MARKERS))
        return vectors

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        losses = functional.cross_entropy(outputs.flatten(0, -2), targets.flatten() + len(MARKERS), reduction="none")
        return losses.view_as(targets)

    def choose(self, outputs: Tensor) -> Tensor:
        return outputs.argmax(-1) - len(MARKERS)


class AngularDecoder(Decoder):
    """Its output is a point, and a logit for stopping instead."""

    def __init__(self, arch: Architecture, q: int, alpha: float) -> None:
        super().__init__(arch, q, 3)
        self.alpha = alpha
        self.from_point = nn.Linear(2, arch.d_model, bias=False)
        self.kinds = token_table(1 + len(MARKERS), arch.d_model)

    def _points(self, tokens: Tensor) -> Tensor:
        """[batch, seq, 2]. A marker is at the origin."""
        angles = 2 * torch.pi / self.q * tokens
        points = torch.stack([angles.cos(), angles.sin()], dim=-1)
        return points * (tokens >= 0).unsqueeze(-1)

    def embed(self, tokens: Tensor) -> Tensor:
        kind = -tokens.clamp_max(0)  # 0 for a residue, and one more for each marker
        vectors: Tensor = self.from_point(self._points(tokens)) + self.kinds(kind)
        return vectors

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        stops = (targets == EOS).float()
        stop_loss = functional.binary_cross_entropy_with_logits(outputs[..., 2], stops, reduction="none")
        is_residue = targets >= 0
        return stop_loss + is_residue * point_losses(outputs[..., :2], self._points(targets), self.alpha)

    def choose(self, outputs: Tensor) -> Tensor:
        x, y, stop_logit = outputs.unbind(-1)
        turns = torch.atan2(y, x).nan_to_num() / (2 * torch.pi)
        residues = (turns * self.q).round().long() % self.q
        return torch.where(stop_logit > 0, EOS, residues)
