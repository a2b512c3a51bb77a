"""Position schemes. Each overrides one of three hooks; IDs are integers [batch, seq, levels]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Positions(nn.Module):
    """No positions at all (NoPE), and the base of the other schemes."""

    def embed(self, x: Tensor, ids: Tensor) -> Tensor:
        """Act on the input [batch, seq, d_model]."""
        return x

    def rotate(self, x: Tensor, ids: Tensor) -> Tensor:
        """Act on queries or keys [batch, heads, seq, d_head]."""
        return x

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor | None:
        """A term [batch, heads, seq, keys] for the attention scores; -inf hides a key."""
        return None


def _phases(ids: Tensor, width: int) -> Tensor:
    exponents = torch.arange(0, width, 2, device=ids.device) / width
    return ids[..., :1] * 10_000.0**-exponents


class Sinusoidal(Positions):
    def embed(self, x: Tensor, ids: Tensor) -> Tensor:
        phases = _phases(ids, x.shape[-1])
        waves = torch.stack([phases.sin(), phases.cos()], dim=-1).flatten(-2)
        return x + waves[..., : x.shape[-1]]


class Learned(Positions):
    """One table for each level, summed. With IDs that follow the task, this is position coupling."""

    def __init__(self, largest_ids: Sequence[int], d_model: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(largest + 1, d_model) for largest in largest_ids)

    def embed(self, x: Tensor, ids: Tensor) -> Tensor:
        for table, level in zip(self.tables, ids.unbind(-1), strict=True):
            x = x + table(level)
        return x


class Rotary(Positions):
    """RoPE, on the first level of IDs. Needs an even `d_head`."""

    def rotate(self, x: Tensor, ids: Tensor) -> Tensor:
        phases = _phases(ids, x.shape[-1]).unsqueeze(1)
        cos, sin = phases.cos(), phases.sin()
        first, second = x.chunk(2, dim=-1)
        return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1).to(x.dtype)


class FIRE(Positions):
    """A bias learned from log distance over log query position (Li et al., 2024), for decoders."""

    def __init__(self, n_layers: int, n_heads: int, threshold: float = 512.0) -> None:
        super().__init__()
        self.mlps = nn.ModuleList(
            nn.Sequential(nn.Linear(1, 32), nn.ReLU(), nn.Linear(32, n_heads)) for _ in range(n_layers)
        )
        self.sharpness = nn.Parameter(torch.full((n_layers,), 0.1))
        self.threshold_scale = nn.Parameter(torch.ones(n_layers))
        self.threshold = threshold

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        query, key = query_ids[..., :1].float(), key_ids[..., :1].float()
        sharpness = self.sharpness[layer].abs()
        reach = torch.maximum(query, (self.threshold * self.threshold_scale[layer]).abs())
        relative = torch.log1p(sharpness * (query - key.mT).abs()) / (torch.log1p(sharpness * reach) + 1e-6)
        scores: Tensor = self.mlps[layer](relative.unsqueeze(-1))
        return scores.permute(0, 3, 1, 2)
