"""A sequence's candidates, as `arith next` prints them."""

import json
from collections.abc import Sequence

from arith_core._integers import digits_of
from arith_core.sequences.predictor.candidates import Candidate
from arith_core.sequences.predictor.reading.entry import Entry

_WIDEST_COLUMN = 30


def percent(confidence: float) -> str:
    """Never 0% or 100%, which no finite run of terms can earn."""
    return ">99%" if confidence > 0.99 else "<1%" if confidence < 0.01 else f"{confidence:.0%}"


def as_json(entry: Entry, candidates: Sequence[Candidate]) -> str:
    listed = [
        {"value": digits_of(one.value), "source": one.source, "confidence": one.confidence, "reason": one.reason}
        | ({"then": [digits_of(term) for term in one.then]} if one.then else {})
        for one in candidates
    ]
    return json.dumps({"id": entry.name, "n_terms": len(entry.terms) - entry.terms.count(None), "candidates": listed})


def as_text(entry: Entry, candidates: Sequence[Candidate]) -> str:
    wanted = f"term {entry.terms.index(None) + 1}" if None in entry.terms else "the next"
    lines = [
        f"{entry.name + ': ' if entry.name else ''}{len(entry.terms) - entry.terms.count(None)} terms; {wanted} is"
    ]
    values = [digits_of(one.value) for one in candidates]
    width, source_width = min(_WIDEST_COLUMN, max(map(len, values))), max(len(one.source) for one in candidates)
    for value, one in zip(values, candidates, strict=True):
        lines.append(f"  {value:>{width}}  {percent(one.confidence):>4}  {one.source:{source_width}}  {one.reason}")
    if then := candidates[0].then:
        lines.append(f"  After {values[0]}, the sequence would go on: {', '.join(map(digits_of, then))}")
    # Names come from files, and may hold a terminal's control characters.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
