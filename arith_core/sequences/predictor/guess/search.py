"""All the guessers, in the order in which they are tried."""

from collections.abc import Callable, Sequence

from arith_core.sequences.predictor.guess import arithmetic, generating, layouts, recurrences, sets, triangles
from arith_core.sequences.predictor.guess.formula import Guess

GUESSERS: tuple[Callable[[Sequence[int]], recurrences.Guesses], ...] = (
    recurrences.polynomial,
    recurrences.periodic,
    sets.floor_of_a_line,
    recurrences.constant_coefficients,
    recurrences.polynomial_coefficients,
    arithmetic.from_primes,
    arithmetic.from_functions,
    arithmetic.multiplicative,
    recurrences.exponential_coefficients,
    recurrences.nonlinear,
    generating.algebraic,
    generating.euler_product,
    generating.divisor_sums,
    sets.listed_set,
    sets.prime_values,
    recurrences.rounded_ratio,
    layouts.divide_and_conquer,
    triangles.triangle,
    layouts.interleaved,
)


def guess_next(terms: Sequence[int]) -> list[Guess]:
    """The best guess of each family for each value, best first. The search ends at the first convincing one."""
    found: dict[tuple[int, str], Guess] = {}
    terms = list(terms)
    for guess in (guess for guesser in GUESSERS if len(terms) > 1 for guess in guesser(terms) if guess):
        key = guess.value, guess.family
        found[key] = max(found.get(key, guess), guess, key=_merit)
        if guess.convincing:
            break
    return sorted(found.values(), key=_merit, reverse=True)


def _merit(guess: Guess) -> float:
    return guess.bits - guess.cost - 2 * guess.skipped
