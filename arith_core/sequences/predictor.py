"""The next term of a sequence, or a missing one: one ranked list from the network, the guessers and the OEIS."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np

from arith_core.errors import UserError
from arith_core.sequences.corpus import find_file, stripped_in
from arith_core.sequences.guess.formula import Frame
from arith_core.sequences.lookup import Index
from arith_core.sequences.oeis_files import read_names, read_stripped
from arith_core.sequences.ranking.clues import clues
from arith_core.sequences.ranking.config import RankerConfig, shipped_network
from arith_core.sequences.ranking.evidence import Evidence, Question, gather
from arith_core.sequences.ranking.model import Ranker
from arith_core.sequences.reading.entry import TOO_LARGE, Entry, check_limits
from arith_core.sequences.reading.formats import parse_one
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
        part, firsts = questions[start : start + _AT_ONCE], [entry.first for entry in entries[start : start + _AT_ONCE]]
        for question, first, (evidence, ranking) in zip(part, firsts, _rankings(part, index), strict=True):
            then = _continued(question.filled(ranking[0][0]), ahead - 1, index)
            yield [
                Candidate(value, confidence=confidence, then=() if rank else then, **_explained(value, evidence, first))
                for rank, (value, confidence) in enumerate(ranking[:top])
            ]


def _question(entry: Entry) -> Question:
    check_limits(entry)
    known, label = [term for term in entry.terms if term is not None], entry.name or "the sequence"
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


def _rankings(questions: Sequence[Question], index: Index | None) -> list[tuple[Evidence, list[tuple[int, float]]]]:
    gathered = dict(gather(questions, shipped_network(), index))
    evidence = [gathered[place] for place in range(len(questions))]
    values, tables = zip(*map(clues, evidence), strict=True)
    orders = (
        [(own[place], round(float(chances[place]), 4)) for place in np.argsort(-chances, kind="stable")]
        for own, chances in zip(values, _ranker().confidences(tables), strict=True)
    )
    return list(zip(evidence, orders, strict=True))


def _continued(terms: list[int], count: int, index: Index | None) -> tuple[int, ...]:
    """Each answer is taken as true for the next, so these have no confidence of their own."""
    known = len(terms)
    while len(terms) < known + count and abs(terms[-1]) < TOO_LARGE:
        terms = [*terms, _rankings([Question(terms, [])], index)[0][1][0][0]]
    return tuple(terms[known:])


def _explained(value: int, evidence: Evidence, first: int | None) -> dict[str, Any]:
    """A convincing formula explains a value best; then an entry of the OEIS; then a weak formula."""
    first = 1 if first is None else first
    guess = next((guess for guess in evidence.guesses if guess.value == value), None)
    match = max((match for match in evidence.matches if match.value == value), key=lambda m: m.length, default=None)
    if guess and (guess.convincing or not match or guess.checked >= 2):
        formula = guess.formula(Frame(first=first))
        reason = guess.described(formula) + (f"; {match.reason()}" if match else "")
        return {"source": guess.family, "reason": reason, "formula": tuple(formula)}
    if match:
        return {"source": "oeis", "reason": match.reason()}
    return {"source": "network", "reason": f"no formula; the network gives it {evidence.network[value]:.1%}"}
