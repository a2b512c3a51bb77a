"""A simple rule that fits every term but one."""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from arith_core.sequences.predictor.guess import arithmetic, recurrences, tables
from arith_core.sequences.predictor.guess.chains import joined
from arith_core.sequences.predictor.guess.closed import closed_form
from arith_core.sequences.predictor.guess.formula import Frame, Guess, Guesses, Number, Rule, Terms, Typo, n, rule
from arith_core.sequences.predictor.guess.relations import Column, Series, fit

_FEWEST_TERMS, _MOST_TERMS = 6, 200
_LONGEST_START = 8  # terms that fix a simple rule, and test it
_MOST_CONSTANTS = 4


def _simple(terms: Terms) -> Iterator[Guess]:
    """Rules with few constants and no exceptions."""
    a, index = Series.of(terms), (Series.power(len(terms), 1), 0)
    linear: list[Column] = [((a, 0),), ((a, 1),), ((a, 2),), ()]
    hypergeometric: list[Column] = [((a, 0),), ((a, 1),), ((a, 1), index), ((a, 0), index)]
    guesses = [
        *recurrences.polynomial(terms),
        fit("recurrence", terms, linear[: len(terms) - 2]),
        fit("polynomial recurrence", terms, hypergeometric),
    ]
    for guess in filter(None, guesses):
        if not guess.skipped and len(terms) - guess.checked <= _MOST_CONSTANTS + 1:
            yield guess


def _first_break(terms: Terms) -> Iterator[Typo]:
    """The first term that departs from a rule of those before it."""
    for place in range(3, len(terms)):
        expected = {guess.value for guess in _simple(terms[max(0, place - _LONGEST_START) : place])}
        if terms[place] not in expected:
            yield from (Typo(place, value) for value in expected)
            if place >= _LONGEST_START:
                return


def _suspects(terms: Terms) -> Iterator[Typo]:
    """One of the two ends is far enough from the odd term to show the rule."""
    yield from _first_break(terms)
    for place, value in _first_break(terms[::-1]):
        yield Typo(len(terms) - 1 - place, value)
    primes = tables.primes()[: len(terms)].tolist()
    odd_places = [place for place, term in enumerate(terms) if term != primes[place]]
    if len(odd_places) == 1:
        yield Typo(odd_places[0], primes[odd_places[0]])


def one_typo(terms: Terms) -> Guesses:
    if not _FEWEST_TERMS <= len(terms) <= _MOST_TERMS or any(_simple(terms)):
        return
    for typo in _suspects(terms):
        repaired: list[Number] = [*terms[: typo.place], typo.fitting, *terms[typo.place + 1 :]]
        guesses = [*_simple(repaired), *filter(None, [next(arithmetic.from_primes(repaired))])]
        inner = max(guesses, key=lambda guess: guess.checked, default=None)
        if inner and inner.checked >= 4 and not inner.skipped:
            yield _with_exception(inner, repaired, typo)
            return


def _with_exception(inner: Guess, repaired: Terms, typo: Typo) -> Guess:
    def formula(a: Frame) -> list[Rule]:
        b = a.inner(a.first)
        write = (inner.family != "polynomial" and closed_form(repaired, inner.value)) or inner.formula
        return joined([rule(a(n), b(n), sympy.Ne(n, a.first + typo.place))], write(b), b)

    return replace(inner, formula=formula, checked=inner.checked - 1, typo=typo)
