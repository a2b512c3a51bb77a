"""Sequences whose order hides their rule: interleaved ones, and divide and conquer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from arith_core.sequences.predictor.guess.formula import Frame, Statement, equation, n
from arith_core.sequences.predictor.guess.recurrences import (
    Guesses,
    constant_coefficients,
    polynomial,
    polynomial_coefficients,
)
from arith_core.sequences.predictor.guess.relations import Column, Relation, Series, fit, solved_for_term

Factor = tuple[Series, int]
_LONGEST_STRIDE = 6
_LEAST_TO_DIVIDE = 16  # terms


def of_part(part: Sequence[int], family: str, naming: Callable[[Frame], list[Statement]], thorough: bool) -> Guesses:
    """The plain guessers, on a sequence b that is made from the terms and ends where they do."""
    guessers = [polynomial, constant_coefficients, *([polynomial_coefficients] if thorough else [])]
    for guesser in guessers:
        for guess in guesser(part):
            if guess and guess.skipped <= 2 and (guess.checked > 1 or guess.bits > 8):
                yield replace(guess, family=family, formula=lambda a, b=guess: b.formula(a.inner()) + naming(a))  # type: ignore[misc]
                return


def factor(values: Sequence[int], symbol: Callable[[Frame], Any], holds_next: bool = False) -> Factor:
    """A value for each equation of a fit, with its name in formulas. With `holds_next`, the last is the wanted term."""
    return Series(values, lambda frame, _: symbol(frame), int(holds_next)), 0


def interleaved(terms: Sequence[int]) -> Guesses:
    for stride in range(2, min(_LONGEST_STRIDE, len(terms) // 3) + 1):
        start = len(terms) % stride

        def naming(a: Frame, stride: int = stride, start: int = start) -> list[Statement]:
            return [equation(a.inner()(n), a(stride * n + start + a.first))]

        part = terms[start::stride]
        grows_fast = abs(part[-1]) > len(terms) ** 3
        yield from of_part(part, "interleaved", naming, thorough=stride == 2 and grows_fast)


def divide_and_conquer(terms: Sequence[int]) -> Guesses:
    """a(2n + 1) from a(n), a(n + 1) and n, and the like: functions of the digits of n."""
    if len(terms) >= _LEAST_TO_DIVIDE:
        for base, first in ((2, 0), (2, 1), (3, 0), (4, 0)):
            yield from _divided(terms, base, first)


def _divided(terms: Sequence[int], base: int, first: int) -> Guesses:
    """With the terms counted from `first`, the wanted one is a(base × last + digit)."""
    last, digit = divmod(len(terms) + first, base)
    indices = range(2, last + 1)
    padded = [*terms, 0]

    def term(scale: int, shift: int) -> Factor:
        places = [scale * index + shift - first for index in indices]
        values = [padded[place] for place in places]
        return factor(values, lambda a: a(scale * n + shift - first + a.first), holds_next=places[-1] == len(terms))

    wanted = term(base, digit)
    index = factor(indices, lambda _: n)
    sign = factor([(-1) ** index for index in indices], lambda _: (-1) ** n)
    others = [term(1, 0), index, term(1, 1), term(base, digit - 1), term(1, -1), term(base, digit - 2), sign]
    series, _ = wanted

    def formula(relation: Relation, a: Frame) -> list[Statement]:
        return solved_for_term(relation, a, series.symbol(a, n))

    columns: list[Column] = [(wanted,), (), *((other,) for other in others)]
    yield fit("divide and conquer", series.values[:-1], columns, formula=formula)
