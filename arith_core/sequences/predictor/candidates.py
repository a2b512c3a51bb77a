"""The next term of a sequence, or a missing one: one ranked list from the network, the guessers and the OEIS."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from arith_core.errors import UserError
from arith_core.sequences.extended.shipped import shipped_network
from arith_core.sequences.oeis.at_hand import find_file, stripped_in
from arith_core.sequences.oeis.files import read_names, read_stripped
from arith_core.sequences.predictor.guess.formula import Frame
from arith_core.sequences.predictor.lookup import Index
from arith_core.sequences.predictor.ranking.clues import clues
from arith_core.sequences.predictor.ranking.evidence import Evidence, Question, gather
from arith_core.sequences.predictor.ranking.model import Ranker
from arith_core.sequences.predictor.ranking.study import RankerConfig
from arith_core.sequences.predictor.reading.entry import TOO_LARGE, Entry, check_limits
from arith_core.sequences.predictor.reading.formats import parse_one
from arith_core.training.store import load_shipped

MOST_AHEAD = 100
_AT_ONCE = 512


@dataclass(frozen=True)
class Candidate:
    value: int
    source: str  # "network", "oeis", or a family of formulas
    confidence: float  # the probability that it is the term, calibrated on the OEIS
    reason: str
    formula: tuple[Any, ...] = field(default=(), repr=False)  # sympy statements, if a guesser found the value
    then: tuple[int, ...] = ()  # the terms after it, for the first candidate, if more than one was asked for


class _Ranking(NamedTuple):
    evidence: Evidence
    confidences: dict[int, float]  # of each value, likeliest first

    @property
    def best(self) -> int:
        return next(iter(self.confidences))


def next_terms(
    terms: str | Iterable[int | None], *, top: int = 5, ahead: int = 1, oeis: str | Path | None = None, first: int = 1
) -> list[Candidate]:
    """Candidates for the next term, or for the one gap, written as `?` or None; the likeliest comes first.

    With `ahead`, the first candidate is continued. `oeis` is a folder with your copy of the OEIS; without it nothing is
    looked up. `first` is the n of the first term in formulas, unless the text gives its own.
    """
    if isinstance(terms, str):
        entry = parse_one(terms)
    else:
        entry = Entry(None, [None if term is None else _integer(term) for term in terms], None)
    entry = entry._replace(first=first if entry.first is None else entry.first)
    return next(predict([entry], top, ahead, oeis))


def _integer(term: Any) -> int:
    try:
        return operator.index(term)
    except TypeError:
        raise UserError(f"a term must be an integer, or None for a gap, and not {term!r:.40}") from None


def predict(entries: Sequence[Entry], top: int, ahead: int, oeis: str | Path | None) -> Iterator[list[Candidate]]:
    """In order, and in batches. Every entry is checked before the first is answered."""
    if _integer(top) < 1 or not 1 <= _integer(ahead) <= MOST_AHEAD:
        raise UserError(f"top must be at least 1, and ahead from 1 to {MOST_AHEAD}, not {top} and {ahead}")
    questions = [_question(entry) for entry in entries]
    index = None if oeis is None else _index_at(Path(oeis).expanduser())
    for start in range(0, len(entries), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        for entry, ranking in zip(entries[part], _rankings(questions[part], index), strict=True):
            first = 1 if entry.first is None else entry.first
            best, *others = (_candidate(value, ranking, first) for value in list(ranking.confidences)[:top])
            then = _continued(ranking.evidence.question.filled(best.value), ahead - 1, index)
            yield [replace(best, then=then), *others]


def _question(entry: Entry) -> Question:
    check_limits(entry)
    known = [term for term in entry.terms if term is not None]
    label = entry.name or "the sequence"
    if len(entry.terms) - len(known) > 1:
        raise UserError(f"{label} has {len(entry.terms) - len(known)} gaps, and only one can be filled")
    if not known:
        raise UserError(f"{label} has no terms")
    place = entry.terms.index(None) if None in entry.terms else len(known)
    return Question(known[:place], known[place:])


@cache
def _ranker() -> Ranker:
    return cast(Ranker, load_shipped("ranker", RankerConfig))


def _index_at(place: Path) -> Index:
    stripped = stripped_in(place)
    if stripped is None:
        raise UserError(f"{place} holds neither stripped.gz nor stripped; `arith oeis fetch` downloads them")
    return _index(stripped, stripped.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _index(stripped: Path, _changed: int) -> Index:
    names = find_file(stripped.parent, "names.gz", "names")
    return Index(read_stripped(stripped), read_names(names) if names else {})


def _rankings(questions: Sequence[Question], index: Index | None) -> list[_Ranking]:
    gathered = dict(gather(questions, shipped_network(), index))
    evidence = [gathered[place] for place in range(len(questions))]
    candidates = [clues(one) for one in evidence]
    all_chances = _ranker().confidences([one.clues for one in candidates])

    rankings = []
    for own_evidence, (values, _), chances in zip(evidence, candidates, all_chances, strict=True):
        order = np.argsort(-chances, kind="stable")
        rankings.append(_Ranking(own_evidence, {values[row]: round(float(chances[row]), 4) for row in order}))
    return rankings


def _continued(terms: list[int], count: int, index: Index | None) -> tuple[int, ...]:
    """Each answer is taken as true for the next, so these have no confidence of their own."""
    n_known = len(terms)
    while len(terms) < n_known + count and abs(terms[-1]) < TOO_LARGE:
        (ranking,) = _rankings([Question(terms, [])], index)
        terms = [*terms, ranking.best]
    return tuple(terms[n_known:])


def _candidate(value: int, ranking: _Ranking, first: int) -> Candidate:
    """A convincing formula explains a value best; then an entry of the OEIS; then a weak formula."""
    evidence, confidence = ranking.evidence, ranking.confidences[value]
    guess = next((guess for guess in evidence.guesses if guess.value == value), None)
    matches = [match for match in evidence.matches if match.value == value]
    match = max(matches, key=lambda match: match.length, default=None)
    if guess and (guess.convincing or not match or guess.checked >= 2):
        formula = guess.formula(Frame(first=first))
        reason = guess.described(formula) + (f"; {match.reason()}" if match else "")
        return Candidate(value, guess.family, confidence, reason, tuple(formula))
    if match:
        return Candidate(value, "oeis", confidence, match.reason())
    return Candidate(value, "network", confidence, f"no formula; the network gives it {evidence.network[value]:.1%}")
