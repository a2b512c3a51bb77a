"""A network's opinion of one hidden term, and the integers that follow from it with the robust solver."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from arith_core.sequences.answers import TOP, Answer, beliefs
from arith_core.sequences.extended.robust import solve
from arith_core.sequences.features import Masked, MaskedBatch
from arith_core.sequences.model import Encoder, Vanilla
from arith_core.sequences.scoring import passes
from arith_core.sequences.solver.belief import Belief

_BEAM = 500  # a trained head is seldom sure enough for a wide beam to pay
_WORTH_SOLVING = 0.02


class Opinion(NamedTuple):
    named: dict[int, float]  # integers that the network names outright, with their probabilities
    rest: float
    otherwise: Belief  # if the term is none of them


@torch.no_grad()
def _of_batch(model: Encoder, batch: MaskedBatch) -> list[Opinion]:
    named = model.named(batch)
    rows = zip(named.values.tolist(), named.probabilities.tolist(), strict=True)
    chances = [{value: chance for value, chance in zip(*row, strict=True) if chance > 0} for row in rows]
    return list(map(Opinion, chances, named.rest.tolist(), beliefs(named.otherwise, model.moduli)))


def opinions(model: Encoder, masked: Masked) -> Iterator[tuple[int, Opinion]]:
    """Each sequence must have one masked term. They come with their indices, and not in order."""
    for group, batch in passes(model, masked):
        yield from zip(group, _of_batch(model, batch), strict=True)


def ranked(opinion: Opinion) -> dict[int, float]:
    """The named integers and the robust solver's, likeliest first, with rough probabilities."""
    chances = defaultdict(float, opinion.named)
    if opinion.rest > _WORTH_SOLVING or not chances:
        belief = opinion.otherwise
        solutions = solve(belief, TOP, _BEAM)
        weights = np.exp([solution.score - solutions[0].score for solution in solutions])
        for solution, weight in zip(solutions, weights / weights.sum(), strict=True):
            # A term can be no likelier than its least likely residue.
            residues = np.array([solution.value % modulus for modulus in belief.moduli], dtype=np.int64)
            least_likely = np.exp(belief.log_probs[belief.first_class + residues].min())
            chances[solution.value] += opinion.rest * float(weight * least_likely)
    return dict(sorted(chances.items(), key=lambda item: -item[1]))


def robust_answers(model: Encoder, batch: MaskedBatch) -> list[Answer]:
    """The vanilla model's vocabulary is left out, so that this measures its three heads."""
    found = _of_batch(model, batch)
    if isinstance(model, Vanilla):
        found = [Opinion({}, 1.0, opinion.otherwise) for opinion in found]
    return [Answer(list(ranked(opinion))) for opinion in found]
