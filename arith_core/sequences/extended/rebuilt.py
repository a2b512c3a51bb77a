"""A test of where the paper's 7.4-fold lead on the next term comes from.

As we read the author's evaluation (commit 7e238dd), it rebuilds the vanilla model's input tokens from the magnitudes as
10^v − 1. But v is 1 + log10|x|, so a model that was trained on x is tested on about 10|x| − 1.
"""

from torch import Tensor

from arith_core.sequences.answers import TOP, Answer
from arith_core.sequences.features import MaskedBatch
from arith_core.sequences.model import VOCABULARY, Encoder, Vanilla


def rebuilt_tokens(magnitude: Tensor) -> Tensor:
    """In float32, and rounded down. What is too large for a token becomes the unknown one."""
    return (10**magnitude - 1).clamp_max(VOCABULARY).long()


def answers_from_rebuilt_tokens(model: Encoder, batch: MaskedBatch) -> list[Answer]:
    """The unknown token may take a place among the best, and is then no answer."""
    assert isinstance(model, Vanilla)
    hidden = model.masked_hidden(batch._replace(value=rebuilt_tokens(batch.magnitude)))
    best = model.token_head(hidden).topk(TOP).indices  # [n_masked, TOP]
    return [Answer([token if token < VOCABULARY else None for token in tokens]) for tokens in best.tolist()]
