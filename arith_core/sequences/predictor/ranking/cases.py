"""Questions made from sequences whose terms are known, to train and to score the ranker on."""

from typing import Literal, NamedTuple

import numpy as np

from arith_core.sequences.predictor.ranking.clues import Clues, clues
from arith_core.sequences.predictor.ranking.evidence import Evidence, Question
from arith_core.sequences.predictor.ranking.rivals import rivals

Kind = Literal["last", "short", "gap"]
KINDS: dict[Kind, float] = {"last": 1, "short": 0.5, "gap": 0.08}  # questions, as a share of the part's size
SOURCES = ("network", "algebra", "lookup", "network_algebra", "network_algebra_lookup")


class Case(NamedTuple):
    evidence: Evidence
    truth: int


class Table(NamedTuple):
    clues: Clues
    right: int  # the row of the true term; 0 if no candidate is
    rivals: list[int | None]


def table_of(case: Case, sources: str) -> Table:
    evidence = case.evidence.only(sources)
    values, rows = clues(evidence)
    right = 1 + values.index(case.truth) if case.truth in values else 0
    return Table(rows, right, rivals(evidence, values))


def draw_question(rng: np.random.Generator, terms: list[int], kind: Kind) -> tuple[Question, int]:
    """And its answer. `short` shows 2 to 12 terms, as people type them. `gap` hides one of 5 or more, not the last."""
    if kind == "gap":
        length = 5 + int(rng.random() ** 2 * (len(terms) - 4))
        terms = terms[:length]
        place = int(rng.integers(len(terms) - 1))
        return Question(terms[:place], terms[place + 1 :]), terms[place]
    place = len(terms) - 1 if kind == "last" else int(rng.integers(2, min(13, len(terms))))
    return Question(terms[:place], []), terms[place]
