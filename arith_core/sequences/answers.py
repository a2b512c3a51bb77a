"""A network's answers for one hidden term of each sequence, and how often they are right."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from arith_core.sequences.features import Masked, mask_at
from arith_core.sequences.model import Encoder, Prediction, Vanilla
from arith_core.sequences.scoring import BUCKETS, bucket_of, passes
from arith_core.sequences.solver.belief import Belief
from arith_core.sequences.solver.published import solve_published
from arith_core.sequences.solver.robust import solve
from arith_core.training import Evaluation

TOP = 10
_BEAM = 500  # a trained head is seldom sure enough for a wide beam to pay
_WORTH_SOLVING = 0.02


class Opinion(NamedTuple):
    named: dict[int, float]  # integers that the network names outright, with their probabilities
    rest: float
    otherwise: Belief  # if the term is none of them


def _beliefs(prediction: Prediction, moduli: Sequence[int]) -> list[Belief]:
    mean, log_variance, sign_logits, log_probs = (part.cpu().double().numpy() for part in prediction)
    rows = zip(mean.tolist(), np.exp(log_variance / 2).tolist(), sign_logits.argmax(-1), log_probs, strict=True)
    return [Belief(mean, sigma, (1, -1, 0)[sign], tuple(moduli), heads) for mean, sigma, sign, heads in rows]


def opinions(model: Encoder, masked: Masked) -> Iterator[tuple[int, Opinion]]:
    """Each sequence must have one masked term. They come with their indices, and not in order."""
    for group, batch in passes(model, masked):
        with torch.no_grad():
            values, probabilities, rest, otherwise = model.named(batch)
        for row, belief in enumerate(_beliefs(otherwise, model.moduli)):
            named = {v: p for v, p in zip(values[row].tolist(), probabilities[row].tolist(), strict=True) if p > 0}
            yield group[row], Opinion(named, float(rest[row]), belief)


def ranked(opinion: Opinion) -> dict[int, float]:
    """The named integers and the robust solver's, likeliest first, with rough probabilities."""
    chances = defaultdict(float, opinion.named)
    if opinion.rest > _WORTH_SOLVING or not chances:
        solutions, belief = solve(opinion.otherwise, TOP, _BEAM), opinion.otherwise
        weights = np.exp([solution.score - solutions[0].score for solution in solutions])
        for solution, weight in zip(solutions, weights / weights.sum(), strict=True):
            # A term can be no likelier than its least likely residue.
            classes = belief.first_class + np.array(
                [solution.value % modulus for modulus in belief.moduli], dtype=np.int64
            )
            chances[solution.value] += opinion.rest * float(weight * np.exp(belief.log_probs[classes].min()))
    return dict(sorted(chances.items(), key=lambda item: -item[1]))


def score_last_terms(model: Encoder, sequences: Sequence[list[int]]) -> Evaluation:
    """Top-1 and top-10 on each last term, the paper's way and ours. No answer is a miss."""
    masked = Masked(sequences, [mask_at(len(terms), -1) for terms in sequences])
    answers: dict[str, dict[int, list[int]]] = {"published": {}, "robust": {}}
    modes = dict.fromkeys(range(len(sequences)), "vocabulary")
    for index, opinion in opinions(model, masked):
        if isinstance(model, Vanilla):
            answers["published"][index] = list(opinion.named)
            opinion = Opinion({}, 1.0, opinion.otherwise)
        answers["robust"][index] = list(ranked(opinion))
    for group, batch in () if isinstance(model, Vanilla) else passes(model, masked):
        with torch.no_grad():
            beliefs = _beliefs(model(batch), model.moduli)
        for index, belief in zip(group, beliefs, strict=True):
            modes[index], solutions = solve_published(belief, TOP)
            answers["published"][index] = [solution.value for solution in solutions]

    def scores(solver: str, indices: Sequence[int]) -> dict[str, float]:
        pairs = [(sequences[index][-1], answers[solver][index]) for index in indices]
        hits = [(truth in found[:1], truth in found[:TOP], bool(found)) for truth, found in pairs]
        return dict(zip(("top_1", "top_10", "answered"), np.mean(hits, axis=0).tolist(), strict=True))

    def split(solver: str, labels: Sequence[str], order: Sequence[str]) -> dict[str, Any]:
        groups = {name: [index for index, label in enumerate(labels) if label == name] for name in order}
        return {name: {"n": len(group)} | scores(solver, group) for name, group in groups.items() if group}

    everything, buckets = range(len(sequences)), [list(BUCKETS)[bucket_of(terms[-1])] for terms in sequences]
    metrics = scores("published", everything) | {f"robust_{k}": v for k, v in scores("robust", everything).items()}
    details = {
        "n_next": len(sequences),
        "next_by_mode": split("published", list(modes.values()), ["zero", "dense", "sieve", "crt", "vocabulary"]),
        "next_by_bucket": {solver: split(solver, buckets, list(BUCKETS)) for solver in answers},
    }
    return Evaluation(metrics, details)
