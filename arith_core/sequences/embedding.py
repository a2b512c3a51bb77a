"""A sequence as a vector, and a linear probe of those vectors for the OEIS's keywords."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arith_core.errors import UserError
from arith_core.sequences.corpus import MAX_TERMS, Corpus, Part
from arith_core.sequences.features import Masked, encode_terms
from arith_core.sequences.model import Encoder
from arith_core.sequences.scoring import passes
from arith_core.training import random_stream

Vectors = NDArray[np.float32]
_LEAST_EXAMPLES, _RIDGE = 20, 100.0


@torch.no_grad()
def embed_sequences(model: Encoder, sequences: Sequence[Sequence[int]]) -> Vectors:
    """[sequences, d_model]: the encoder's last layer, averaged over the first 128 terms, with none masked."""
    shown = [list(terms[:MAX_TERMS]) for terms in sequences]
    if not shown or not all(shown):
        raise UserError("an embedding needs at least one sequence, and at least one term in each")
    vectors = np.zeros((len(shown), model.body.arch.d_model), dtype=np.float32)
    for group, batch in passes(model, Masked(shown, [np.zeros(len(terms), dtype=bool) for terms in shown])):
        total = (model.activations(batch).hidden * batch.real[..., None]).sum(1)
        vectors[group] = (total / batch.real.sum(1, keepdim=True)).cpu().numpy()
    return vectors


def _plain_statistics(terms: list[int]) -> list[float]:
    """The probe's control: what can be read off a sequence without a network."""
    size, sign, residues, _ = encode_terms(terms, [2])
    steps, shares = np.diff(size), [(sign == 1).mean(), (sign == 1).any(), (sign == 2).mean(), residues.mean()]
    return [np.log(len(terms)), *np.log1p([size.mean(), size.max(), size[0], steps.std()]), (steps > 0).mean(), *shares]


def area_under_curve(scores: NDArray[Any], labels: NDArray[np.bool_]) -> float:
    """The chance that a positive outscores a negative, with ties counting half."""
    negatives = np.sort(scores[~labels])
    below = sum(np.searchsorted(negatives, scores[labels], side).mean() for side in ("left", "right"))
    return float(below / 2 / len(negatives))


def probe_keywords(model: Encoder, corpus: Corpus, part: Part, size: int) -> dict[str, Any]:
    """Ridge regression, fitted on `size` training sequences and scored on as many of `part`."""
    keywords = corpus.keywords
    fit, scored = (
        random_stream("shuffle").permutation([name for name in corpus.parts[one] if name in keywords])[:size].tolist()
        for one in ("train", part)
    )
    if not fit or not scored:
        return {}
    sequences = [corpus.parts["train"][name] for name in fit] + [corpus.parts[part][name] for name in scored]
    words = sorted({word for name in fit for word in keywords[name]})
    labels = np.array([[word in keywords[name] for word in words] for name in fit + scored])
    known, truth = labels[: len(fit)], labels[len(fit) :]
    inputs = {
        "embedding": embed_sequences(model, sequences),
        "statistics": np.array([*map(_plain_statistics, sequences)]),
    }
    scores = {}
    for name, values in inputs.items():
        scaled = (values - values[: len(fit)].mean(0)) / (values[: len(fit)].std(0) + 1e-6)
        x = scaled[: len(fit)].astype(float)
        scores[name] = scaled[len(fit) :] @ np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ known)
    return {
        word: {"n": len(truth), "with_it": int(truth[:, i].sum())}
        | {name: round(area_under_curve(values[:, i], truth[:, i]), 4) for name, values in scores.items()}
        for i, word in enumerate(words)
        if _LEAST_EXAMPLES <= truth[:, i].sum() <= len(truth) - _LEAST_EXAMPLES
    }
