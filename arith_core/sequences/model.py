"""IntSeqBERT: two streams fused by FiLM, an encoder, three heads, and the paper's loss."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arith_core.nn import Architecture, Sinusoidal, Transformer
from arith_core.sequences.features import MaskedBatch

_RESIDUE_WEIGHT = 2.0


class Prediction(NamedTuple):
    """One row for each masked term."""

    mean: Tensor  # [n_masked]: μ, of the magnitude
    log_variance: Tensor  # [n_masked]: log σ², which the paper's loss never trains
    sign_logits: Tensor  # [n_masked, 3]
    residue_log_probs: Tensor  # [n_masked, sum of moduli]: each modulus's classes, one after another


def _mlp(d_in: int, d_hidden: int, d_out: int) -> nn.Module:
    return nn.Sequential(nn.Linear(d_in, d_hidden), nn.GELU(), nn.Linear(d_hidden, d_out))


class IntSeqBERT(nn.Module):
    first_class: Tensor  # [moduli]: where each modulus's classes start
    log_moduli: Tensor  # [moduli]
    circle: Tensor  # [sum of moduli, 2]: sine and cosine of each class

    def __init__(self, arch: Architecture, moduli: Sequence[int]) -> None:
        super().__init__()
        self.moduli = list(moduli)
        sizes = torch.tensor(self.moduli)
        angles = torch.cat([2 * math.pi * torch.arange(modulus) / modulus for modulus in moduli])
        self.register_buffer("first_class", sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("log_moduli", sizes.log(), persistent=False)
        self.register_buffer("circle", torch.stack([angles.sin(), angles.cos()], dim=-1), persistent=False)

        width = arch.d_model
        self.magnitude_stream = _mlp(5, width, width)
        self.modulo_stream = nn.Sequential(nn.Linear(2 * len(moduli), width), nn.ReLU())
        self.film = nn.Linear(width, 2 * width)
        self.body = Transformer(arch, Sinusoidal())
        self.magnitude_head = _mlp(width, width, 2)
        self.sign_head = nn.Linear(width, 3)
        self.residue_head = nn.Linear(width, sum(moduli))

    def embed(self, batch: MaskedBatch) -> Tensor:
        """At a masked place both streams are zero, apart from the flag that says so."""
        flag = batch.masked.unsqueeze(-1).float()
        size = torch.cat([batch.magnitude.unsqueeze(-1), functional.one_hot(batch.sign, 3)], dim=-1)
        waves = functional.embedding(batch.residues + self.first_class, self.circle).flatten(-2)
        h_magnitude: Tensor = self.magnitude_stream(torch.cat([size * (1 - flag), flag], dim=-1))
        gamma, beta = self.film(self.modulo_stream(waves * (1 - flag))).chunk(2, dim=-1)
        fused: Tensor = (1 + gamma) * h_magnitude + beta
        return fused

    def forward(self, batch: MaskedBatch) -> Prediction:
        hidden = batch.at_masked(self.body(self.embed(batch), real=batch.real).hidden)
        mean, log_variance = self.magnitude_head(hidden).unbind(-1)
        classifiers = self.residue_head(hidden).split(self.moduli, dim=-1)
        log_probs = torch.cat([logits.log_softmax(-1) for logits in classifiers], dim=-1)
        return Prediction(mean, log_variance, self.sign_head(hidden), log_probs)

    def residue_cross_entropy(self, prediction: Prediction, batch: MaskedBatch) -> Tensor:
        """[n_masked, moduli], in nats."""
        return -prediction.residue_log_probs.gather(1, batch.at_masked(batch.residues) + self.first_class)

    def loss(self, prediction: Prediction, batch: MaskedBatch) -> Tensor:
        """For each masked term: Huber(μ, v) + CE(sign) + 2 · mean over m of CE_m / ln m."""
        magnitude = functional.huber_loss(prediction.mean, batch.at_masked(batch.magnitude), reduction="none")
        sign = functional.cross_entropy(prediction.sign_logits, batch.at_masked(batch.sign), reduction="none")
        residues = (self.residue_cross_entropy(prediction, batch) / self.log_moduli).mean(-1)
        return magnitude + sign + _RESIDUE_WEIGHT * residues
