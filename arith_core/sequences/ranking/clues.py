"""Each candidate as a row of numbers for the ranker."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from arith_core.sequences.corpus import MAX_TERMS
from arith_core.sequences.guess.formula import Guess, bits_of
from arith_core.sequences.lookup import Match
from arith_core.sequences.primes import is_prime
from arith_core.sequences.ranking.evidence import Evidence

FAMILIES = (
    "polynomial",
    "periodic",
    "recurrence",
    "polynomial recurrence",
    "nonlinear recurrence",
    "primes",
    "arithmetic function",
    "multiplicative",
    "generating function",
    "Euler product",
    "divisor sum",
    "set of numbers",
    "rounding",
    "divide and conquer",
    "triangle",
    "interleaved",
)
_N_OF_A_GUESS = 9 + len(FAMILIES)
N_CLUES = 5 + 7 + _N_OF_A_GUESS + 2 * 7 + 6
_RECENT, _SMALL_MODULI = 40, (4, 3, 5, 7)


def _size(value: int) -> float:
    return 1 + math.log10(abs(value)) if value else 0.0


def _damped(number: float) -> float:
    """Like every clue it is capped, so that a long b-file looks like the longest entries seen in training."""
    return math.log1p(min(number, 1000)) / 2


def _of_guesses(guesses: list[Guess], known: list[int], count: int, spans: bool) -> list[float]:
    if not guesses:
        return [0.0] * _N_OF_A_GUESS
    best = guesses[0]
    saved = bits_of(known[max(0, best.skipped + len(known) - count) :]) - best.cost
    checked, skipped = min(best.checked, MAX_TERMS), min(best.skipped, max(0, MAX_TERMS - best.checked))
    sizes = [_damped(number) for number in (checked, best.bits, best.cost, skipped, len(guesses), max(saved, 0))]
    return [
        *sizes,
        skipped / min(count, MAX_TERMS),
        best.convincing,
        spans,
        *(best.family == family for family in FAMILIES),
    ]


def _of_match(match: Match | None, count: int, spans: bool) -> list[float]:
    if match is None:
        return [0.0] * 7
    sizes = [_damped(number) for number in (match.length, match.bits, match.votes, match.rivals)]
    return [*sizes, match.length / min(count, MAX_TERMS), abs(match.factor) == 1, spans]


def clues(evidence: Evidence) -> tuple[list[int], NDArray[np.float32]]:
    """The distinct candidates, and a row for each. Row 0, before theirs, stands for "none of these"."""
    (before, after), network, size, guesses, matches, (guesses_span, matches_span) = evidence
    values = list(dict.fromkeys([*(guess.value for guess in guesses), *(match.value for match in matches), *network]))
    count, known = len(before) + len(after), [*before[-_RECENT:], *after[:_RECENT]]
    rising = all(a < b for a, b in itertools.pairwise(known))
    all_prime = all(term < 2**128 and is_prime(term) for term in known[1:])
    classes = {modulus: [term % modulus for term in known] for modulus in _SMALL_MODULI}
    shared = [
        math.log(min(count, MAX_TERMS)) / 3,
        bool(after),
        size is not None,
        math.log1p(min(60, _size((before or after[:1])[-1]))),
    ]

    def rows() -> Iterator[list[float]]:
        yield [1.0, *shared] + [0.0] * (N_CLUES - 5)
        for value in values:
            chance = network.get(value, 0.0)
            surprise = math.asinh(abs(_size(value) - size[0]) / size[1]) / 3 if size else 0
            own = [match for match in matches if match.value == value]
            in_order = (not before or before[-1] < value) and (not after or value < after[0])
            share = sum(
                math.log((seen.count(value % m) + 0.5) * m / (len(seen) + m / 2)) for m, seen in classes.items()
            )
            yield [
                *(0.0, *shared),
                *(value in network, chance, math.log(chance + 1e-5) / 4, math.log(max(1 - chance, 1e-4)) / 4),
                *(value == next(iter(network), None), surprise, math.log1p(min(60, _size(value)))),
                *_of_guesses([guess for guess in guesses if guess.value == value], known, count, guesses_span),
                *_of_match(next((match for match in own if match.exact), None), count, matches_span),
                *_of_match(next((match for match in own if not match.exact), None), count, matches_span),
                *(rising, rising and not in_order, value in known, share / 3),
                *(all_prime, all_prime and value < 2**256 and is_prime(value)),
            ]

    return values, np.array(list(rows()), dtype=np.float32)
