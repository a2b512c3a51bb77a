"""What each source says about one missing term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from arith_core.sequences.answers import opinions, ranked
from arith_core.sequences.corpus import MAX_TERMS
from arith_core.sequences.features import Masked, mask_at
from arith_core.sequences.guess.formula import Guess
from arith_core.sequences.guess.search import guess_next
from arith_core.sequences.lookup import Index, Match
from arith_core.sequences.model import Encoder

FROM_NETWORK, _MOST_GUESSES, _GAP_TRIALS = 12, 6, 5
# These formulas speak of some places only, which need not include the gap.
_PARTIAL = ("interleaved", "divide and conquer", "triangle", "set of numbers", "multiplicative")


class Question(NamedTuple):
    before: list[int]
    after: list[int]  # empty if the next term is wanted

    def filled(self, value: int) -> list[int]:
        return [*self.before, value, *self.after]


class Evidence(NamedTuple):
    question: Question
    network: dict[int, float]  # likeliest first
    size: tuple[float, float] | None  # the network's μ and σ for a term that it cannot name
    guesses: list[Guess]
    matches: list[Match]
    spans_gap: tuple[bool, bool] = False, False  # whether the guesses, and the matches, agree with the later terms

    def only(self, sources: str) -> "Evidence":
        """`sources` holds any of the words network, algebra and lookup."""
        network = (self.network, self.size) if "network" in sources else ({}, None)
        guesses, matches = self.guesses if "algebra" in sources else [], self.matches if "lookup" in sources else []
        return Evidence(self.question, *network, guesses, matches, self.spans_gap)


def gather(questions: Sequence[Question], network: Encoder, index: Index | None) -> Iterator[tuple[int, Evidence]]:
    """Each question's evidence, with its index; not in order."""
    windows, masks = [], []
    for before, after in questions:
        shown = before[max(0, len(before) + 1 + min(len(after), MAX_TERMS // 2) - MAX_TERMS) :]
        windows.append([*shown, 0, *after][:MAX_TERMS])
        masks.append(mask_at(len(windows[-1]), len(shown)))
    for place, opinion in opinions(network, Masked(windows, masks)):
        question, chances = questions[place], dict(islice(ranked(opinion).items(), FROM_NETWORK))
        guesses, matches = guess_next(question.before), index.find(question.before) if index else []
        through, entries = _across_the_gap(question, guesses, matches, chances, index) if question.after else ([], [])
        size = opinion.otherwise.mean, opinion.otherwise.sigma
        yield (
            place,
            Evidence(
                question,
                chances,
                size,
                (through or guesses)[:_MOST_GUESSES],
                entries or matches,
                (bool(through), bool(entries)),
            ),
        )


def _across_the_gap(
    question: Question, guesses: list[Guess], matches: list[Match], chances: dict[int, float], index: Index | None
) -> tuple[list[Guess], list[Match]]:
    """Try values from either side in the gap, and keep the formulas and entries that then run through it."""
    before, after = question
    proposals = [guess.value for guess in guesses[:2] + guess_next(after[::-1])[:1]] + [m.value for m in matches[:1]]
    through: list[Guess] = []
    entries = []
    for value in islice(dict.fromkeys([*proposals, *chances]), _GAP_TRIALS):
        filled = question.filled(value)
        # Choosing the value has used up one check.
        spanning = [guess for guess in guess_next(filled) if guess.skipped < max(1, len(before)) and guess.checked > 1]
        through += [replace(g, value=value, checked=g.checked - 1) for g in spanning[:1] if g.family not in _PARTIAL]
        entries += [
            match._replace(value=value)
            for match in (index.find(filled[:-1]) if index else [])
            if match.value == filled[-1] and match.length >= len(after)
        ]
        if through and through[-1].convincing:
            break
    return through, entries
