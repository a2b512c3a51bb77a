"""IntSeqBERT with four options that go past the paper."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.distributions import Laplace
from torch.nn import functional

from arith_core.nn import Architecture, Rotary
from arith_core.sequences.corpus import MAX_TERMS
from arith_core.sequences.differences import DifferenceStream
from arith_core.sequences.features import MaskedBatch
from arith_core.sequences.model import IntSeqBERT, Named, Prediction
from arith_core.sequences.pointers import Choices, PointerHead, likeliest

_NEIGHBOURS = [-4, -3, -2, -1, 1, 2, 3, 4]
_N_NAMED = 32
_BINS_A_DECADE, _N_BINS = 50, 1000  # enough for any int64
_SIGMA_WEIGHT, _LEAST_SIGMA = 0.2, 1e-4


class Extended(IntSeqBERT):
    steps: Tensor
    divisors: Tensor

    def __init__(
        self,
        arch: Architecture,
        moduli: Sequence[int],
        seen_moduli: Sequence[int],
        *,
        relative: bool,
        trained_sigma: bool,
        differences: bool,
        pointers: bool,
    ) -> None:
        super().__init__(arch, moduli, seen_moduli, Rotary() if relative else None)
        self.relative, self.trained_sigma = relative, trained_sigma
        self.register_buffer("steps", torch.tensor(_NEIGHBOURS), persistent=False)
        self.register_buffer("divisors", torch.tensor(self.moduli), persistent=False)
        if relative:
            # RoPE alone would hide n itself, on which a multiplicative function depends.
            self.places = nn.Parameter(0.2 * torch.randn(MAX_TERMS, arch.d_model))
            self.blend = nn.Linear(arch.d_model, len(_NEIGHBOURS), bias=False)
            nn.init.zeros_(self.blend.weight)
        self.difference_stream = DifferenceStream(arch.d_model) if differences else None
        self.pointer_head = PointerHead(arch.d_model) if pointers else None

    def embed(self, batch: MaskedBatch) -> Tensor:
        x = super().embed(batch)
        if self.relative:
            x = x + self.places[: x.shape[1]]
        return x if self.difference_stream is None else x + self.difference_stream(batch)

    def heads(self, hidden: Tensor, batch: MaskedBatch) -> Prediction:
        prediction = super().heads(hidden, batch)
        if self.trained_sigma:
            floor = prediction.log_variance.new_full((), 2 * math.log(_LEAST_SIGMA))
            prediction = prediction._replace(log_variance=(4 * prediction.log_variance).logaddexp(floor))
        if not self.relative:
            return prediction
        filled, length = _interpolated(batch), batch.real.shape[1]
        around = filled[
            (batch.where // length)[:, None], ((batch.where % length)[:, None] + self.steps).clamp(0, length - 1)
        ]
        base = batch.at_masked(filled)
        offset = prediction.mean + (self.blend(hidden) * (around - base[:, None])).sum(-1)
        return prediction._replace(mean=base + offset / 4)

    def magnitude_loss(self, prediction: Prediction, magnitude: Tensor) -> Tensor:
        """With a trained σ the error is Laplace. σ does not weigh μ's loss, where easy terms would drown the rest."""
        if not self.trained_sigma:
            return super().magnitude_loss(prediction, magnitude)
        error, log_sigma = (prediction.mean - magnitude).abs(), prediction.log_variance / 2
        surprise = math.sqrt(2) * error.detach() / log_sigma.exp() + log_sigma
        return error + _SIGMA_WEIGHT * surprise

    def loss(self, batch: MaskedBatch) -> Tensor:
        """The paper's heads answer only for the terms that no pointer can name."""
        if self.pointer_head is None:
            return super().loss(batch)
        hidden = self.activations(batch).hidden
        choices = self.pointer_head(hidden, batch)
        right = choices.open & (choices.values == batch.at_masked(batch.value)[:, None])
        pointed = -choices.log_probs.masked_fill(~right, -1e4).logsumexp(-1)
        otherwise = self.head_loss(self.heads(batch.at_masked(hidden), batch), batch) - choices.log_none
        return torch.where(right.any(-1), pointed, otherwise)

    def named(self, batch: MaskedBatch) -> Named:
        if self.pointer_head is None:
            return super().named(batch)
        return self._mixture(self.pointer_head, batch)[1]

    def _mixture(self, head: PointerHead, batch: MaskedBatch) -> tuple[Choices, Named]:
        hidden = self.activations(batch).hidden
        choices, otherwise = head(hidden, batch), self.heads(batch.at_masked(hidden), batch)
        return choices, Named(*likeliest(choices, _N_NAMED), choices.log_none.exp(), otherwise)

    def forward(self, batch: MaskedBatch) -> Prediction:
        """With pointers, the three predictions are the marginals of the whole mixture."""
        if self.pointer_head is None:
            return super().forward(batch)
        choices, named = self._mixture(self.pointer_head, batch)
        values, weights, rest, otherwise = named
        unlisted = (1 - weights.sum(-1) - rest).clamp_min(1e-6)[:, None]
        signs = (rest[:, None] * otherwise.sign_logits.softmax(-1) + 1e-9).scatter_add(
            1, (values < 0) + 2 * (values == 0), weights
        )
        residues = rest[:, None] * otherwise.residue_log_probs.exp()
        residues += unlisted / self.divisors.repeat_interleave(self.divisors)
        classes = values[..., None] % self.divisors + self.first_class
        residues.scatter_add_(1, classes.flatten(1), weights[..., None].expand_as(classes).flatten(1))
        return Prediction(*_mixed_magnitude(choices, named), signs.log(), residues.log())


def _interpolated(batch: MaskedBatch) -> Tensor:
    """The visible magnitudes, joined by straight lines, and held level past the ends."""
    seen, length = batch.real & ~batch.masked, batch.real.shape[1]
    places = torch.arange(length, device=seen.device)
    left = places.where(seen, -1).cummax(-1).values
    right = places.where(seen, length).flip(-1).cummin(-1).values.flip(-1)
    left, right = left.where(left >= 0, right), right.where(right < length, left)
    sizes = functional.pad(batch.magnitude * seen, (0, 1))
    low, high = sizes.gather(1, left), sizes.gather(1, right % (length + 1))
    return low + (high - low) * (places - left) / (right - left).clamp_min(1)


def _size(values: Tensor) -> Tensor:
    return (1 + values.abs().float().log10()).where(values != 0, 0)


def _mixed_magnitude(choices: Choices, named: Named) -> tuple[Tensor, Tensor]:
    """μ is the size with the most probability within 0.5 of it: a mean would fall between 0 and the other values."""
    sizes, weights, rest, otherwise = (
        _size(choices.values),
        choices.log_probs.exp(),
        named.rest[:, None],
        named.otherwise,
    )
    small = torch.arange(1.05, 4, 0.1, device=sizes.device).expand(len(sizes), -1)
    centres = torch.cat([_size(named.values), otherwise.mean[:, None], small], dim=-1)
    bins = weights.new_zeros(len(sizes), _N_BINS).scatter_add(1, (sizes * _BINS_A_DECADE).long() + 1, weights)
    tail = Laplace(otherwise.mean[:, None], (otherwise.log_variance.exp() / 2).sqrt()[:, None], validate_args=False)

    def below(edges: Tensor) -> Tensor:
        tail_below: Tensor = tail.cdf(edges)  # type: ignore[no-untyped-call]
        places = (edges * _BINS_A_DECADE).ceil().clamp(0, _N_BINS - 1).long()
        return bins.cumsum(-1).gather(1, places) + rest * tail_below

    # Many sizes have about the same mass near them, and of those the likeliest is wanted.
    own = functional.pad(torch.cat([named.probabilities, rest], dim=-1), (0, small.shape[1]))
    mean = centres.gather(1, (below(centres + 0.5) - below(centres - 0.5) + 0.05 * own).argmax(-1, keepdim=True))
    variance = (weights * (sizes - mean).square()).sum(-1)
    variance += named.rest * ((otherwise.mean - mean[:, 0]).square() + otherwise.log_variance.exp())
    return mean[:, 0], variance.clamp_min(_LEAST_SIGMA**2).log()
