"""The next of a list of fractions: by a rule for the fractions, or from their numerators and their denominators."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from arith_core.sequences.predictor.guess.formula import quotient
from arith_core.sequences.predictor.guess.search import guess_next
from arith_core.sequences.predictor.lookup import Index
from arith_core.sequences.predictor.ranking.evidence import Evidence, Question
from arith_core.sequences.predictor.ranking.shipped import ranked, rankings
from arith_core.sequences.predictor.verdict import Candidate, best_formula, explained

_FROM_EACH_PART = 3


def _part(question: Question, name: str) -> Question:
    before, after = ([getattr(term, name) for term in terms] for terms in question)
    return Question(before, after)


def _by_rule(question: Question, first: int) -> Iterator[Candidate]:
    """The ranker knows only integers, so it judges each rule as a rule for the numerators."""
    guesses = [guess for guess in guess_next(question.before) if guess.checked >= guess.skipped]
    if question.after or not guesses:
        return
    as_numerators = [replace(guess, value=guess.value.numerator) for guess in guesses]
    (ranking,) = ranked([Evidence(_part(question, "numerator"), {}, None, as_numerators, [])])
    for value in dict.fromkeys(guess.value for guess in guesses):
        if found := best_formula(guesses, question, value, first):
            guess, formula = found
            confidence = ranking.confidences[value.numerator]
            yield Candidate(value, guess.family, confidence, formula.shown, formula.statements)


def _by_parts(question: Question, first: int, index: Index | None) -> Iterator[Candidate]:
    both = rankings([_part(question, "numerator"), _part(question, "denominator")], index)
    for above, below in itertools.product(*(explained(ranking, first, _FROM_EACH_PART) for ranking in both)):
        if below.value:
            reason = f"numerators: {above.reason}. Denominators: {below.reason}"
            confidence = round(above.confidence * below.confidence, 4)
            yield Candidate(quotient(above.value, below.value), "numerators and denominators", confidence, reason)


def fractional_candidates(question: Question, first: int, index: Index | None) -> list[Candidate]:
    best: dict[object, Candidate] = {}
    for candidate in itertools.chain(_by_rule(question, first), _by_parts(question, first, index)):
        earlier = best.setdefault(candidate.value, candidate)
        best[candidate.value] = replace(earlier, confidence=max(earlier.confidence, candidate.confidence))
    # The two ways know nothing of each other, so together they could claim more than all the probability.
    total = max(1.0, sum(candidate.confidence for candidate in best.values()))
    scaled = (replace(candidate, confidence=round(candidate.confidence / total, 4)) for candidate in best.values())
    return sorted(scaled, key=lambda candidate: -candidate.confidence)
