"""Examples as pairs of a query and its response: checked, and divided by length."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arith_core.coupling.learning.form import Form
from arith_core.coupling.machines.proposals import divided
from arith_core.coupling.windows.layout import Pair, alphabet_of
from arith_core.files import short_hash
from arith_core.training.store import own_data
from arith_guess.errors import UserError

FEWEST_EXAMPLES, MOST_EXAMPLES = 50, 100_000
MOST_CHARACTERS, LONGEST_EXAMPLE, LARGEST_ALPHABET = 3_000_000, 20_000, 250
MOST_LISTED = 50  # places, in a message
MOST_HELD_OUT = 0.2
_HELD_OUT_SHARE, _LENGTHS_REPORTED = 0.1, 8


class Numbered(NamedTuple):
    place: str  # such as "line 7"
    pair: Pair


class Examples(NamedTuple):
    pairs: list[Pair]
    places: list[str]


def places_in_words(places: Sequence[str], n_in_all: int | None = None) -> str:
    """Such as "lines 7, 12, 40"."""
    kind = places[0].partition(" ")[0]
    numbers = [place.partition(" ")[2] for place in places[:MOST_LISTED]]
    n_more = (n_in_all or len(places)) - len(numbers)
    return f"{kind}{'s' * (len(places) > 1)} {', '.join(numbers)}" + (f" and {n_more:,} more" if n_more else "")


def checked_examples(numbered: Iterable[Numbered], name: str, fewest: int = FEWEST_EXAMPLES) -> Examples:
    """Each different example once, without the spaces around it."""
    seen: dict[str, Numbered] = {}
    for place, raw in numbered:
        pair = Pair(raw.query.strip(" "), raw.response.strip(" "))
        _check_one(pair, f"{name}, {place}")
        earlier = seen.setdefault(pair.query, Numbered(place, pair))
        if earlier.pair != pair:
            responses = f"{pair.response!r:.30} here, and {earlier.pair.response!r:.30} at {earlier.place}"
            raise UserError(f"{name}, {place}: the query {pair.query!r:.40} has two responses: {responses}")
    pairs = [one.pair for one in seen.values()]

    if len(pairs) < fewest:
        raise UserError(f"{name} has too few examples: {len(pairs)} different ones, and {fewest} are needed")
    for what, found, limit in (
        ("examples", len(pairs), MOST_EXAMPLES),
        ("characters", sum(len(pair.query) + len(pair.response) for pair in pairs), MOST_CHARACTERS),
        ("different characters", len(alphabet_of(pairs)), LARGEST_ALPHABET),
    ):
        if found > limit:
            raise UserError(f"{name} has {found:,} {what}, and the limit is {limit:,}")
    if not any(pair.response for pair in pairs):
        raise UserError(f"every response in {name} is empty")
    return Examples(pairs, [one.place for one in seen.values()])


def _check_one(pair: Pair, place: str) -> None:
    text = pair.query + pair.response
    if not pair.query:
        raise UserError(f"{place} has an empty query")
    if len(text) > LONGEST_EXAMPLE:
        raise UserError(f"{place} has {len(text):,} characters, and the limit is {LONGEST_EXAMPLE:,}")
    if not text.isprintable():
        unprintable = next(character for character in text if not character.isprintable())
        raise UserError(f"{place} holds {unprintable!r}, which is not printable")


def fingerprint_of(pairs: Sequence[Pair]) -> str:
    return short_hash(json.dumps(pairs))


def split_by_length(pairs: Sequence[Pair], most: float = MOST_HELD_OUT) -> tuple[list[Pair], list[Pair]]:
    """The examples to train on, and the longest tenth, which is held out.

    All queries of one length go together, so that the test is of longer ones; unless they would be more than `most`.
    """
    lengths = sorted(len(pair.query) for pair in pairs)
    n_kept = int((1 - _HELD_OUT_SHARE) * len(lengths))
    shortest_held_out = max(lengths[n_kept], lengths[0] + 1)
    longest = {pair for pair in pairs if len(pair.query) >= shortest_held_out}
    if not 0 < len(longest) <= most * len(pairs):
        # By a hash among those of one length, since the end of a sorted file is unlike the rest.
        longest = set(sorted(pairs, key=lambda pair: (len(pair.query), fingerprint_of([pair])))[n_kept:])
    return [pair for pair in pairs if pair not in longest], [pair for pair in pairs if pair in longest]


def by_length(lengths: Sequence[int], right: NDArray[np.bool_], n_bins: int) -> list[dict[str, Any]]:
    """The share of right responses, in bins with equally many different lengths."""
    rows = []
    for own in np.array_split(np.unique(lengths), min(n_bins, len(set(lengths)))):
        inside = right[np.isin(lengths, own)]
        rows.append({"shortest": int(own[0]), "longest": int(own[-1]), "n": len(inside), "exact": float(inside.mean())})
    return rows


def on_the_examples(pairs: Sequence[Pair], solved: NDArray[np.bool_], separators: str) -> dict[str, Any]:
    """For a run's details. `pairs` are all the examples, held out or not."""
    dividers, parts = divided(pairs, separators)
    constants = [texts[0] if len(set(texts)) == 1 else None for texts in parts]
    form = Form.of([pair.query for pair in pairs], separators)._replace(dividers=dividers, constants=constants)
    return {
        "n_wrong": int((~solved).sum()),
        "wrong": np.flatnonzero(~solved)[:MOST_LISTED].tolist(),  # their places among the examples
        "by_length": by_length([len(pair.query) for pair in pairs], solved, _LENGTHS_REPORTED),
        "form": form._asdict(),
    }


def words_of(pairs: Sequence[Pair]) -> tuple[str, ...]:
    return tuple(sorted({word for pair in pairs for text in pair for word in text.split()}))


def is_spaced(pairs: Sequence[Pair]) -> bool:
    """Whether spaces divide tokens: there are few different words, and a longer query has more of them."""
    counts = {len(pair.query.split()) for pair in pairs}
    is_in_words = len(counts) > 2 or max(len(word) for word in words_of(pairs)) == 1 < min(counts)
    return is_in_words and len(words_of(pairs)) <= LARGEST_ALPHABET


def hold_examples(examples: Examples) -> str:
    fingerprint = fingerprint_of(examples.pairs)
    own_data.hold(f"pairs-{fingerprint}", examples.pairs)
    own_data.hold(f"places-{fingerprint}", examples.places)
    return fingerprint


def kept_pairs(fingerprint: str) -> list[Pair]:
    if (pairs := own_data.load(f"pairs-{fingerprint}")) is None:
        raise UserError("the examples of this run are not at hand; give their file to `arith learn` again")
    return [Pair(*pair) for pair in pairs]
