"""Polynomials, periods, and linear and nonlinear recurrences."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from arith_core.sequences.predictor.guess.formula import Frame, Guess, Statement, bits_of, equation, least_bits, n
from arith_core.sequences.predictor.guess.relations import MOST_COLUMNS, Column, Series, fit

Guesses = Iterator[Guess | None]
_HIGHEST_DEGREE, _MOST_FOR_A_PERIOD = 24, 2000


def polynomial(terms: Sequence[int]) -> Guesses:
    """By finite differences: some row of them ends in zeros."""
    row, ends, best = list(terms), list[int](), (0, list[int]())
    while len(row) > best[0] and len(ends) <= _HIGHEST_DEGREE + 1:
        zeros = sum(1 for _ in itertools.takewhile(lambda value: not value, reversed(row)))
        if zeros > best[0]:
            best = zeros, ends[:]
        ends.append(row[-1])
        row = [after - before for before, after in itertools.pairwise(row)]
    checked, ends = best

    def formula(frame: Frame) -> list[Statement]:
        steps = n - (frame.first + len(terms) - 1)
        newton = sum(end * sympy.rf(steps, order) / math.factorial(order) for order, end in enumerate(ends))
        return [equation(frame(n), sympy.factor(sympy.expand(sympy.expand_func(newton))))]

    if checked:
        skipped = len(terms) - checked - len(ends)
        yield Guess(sum(ends), "polynomial", formula, checked, least_bits(terms[skipped:], checked), skipped, len(ends))


def periodic(terms: Sequence[int]) -> Guesses:
    """A period may be longer than a recurrence that could be fitted: only its repeat has to be seen."""
    unseen, terms = max(0, len(terms) - _MOST_FOR_A_PERIOD), terms[-_MOST_FOR_A_PERIOD:]
    count, best = len(terms), (2, 0)
    for period in range(1, count - 2):
        if count - period <= best[0]:
            break
        pairs = zip(reversed(terms), (terms[place] for place in range(count - period - 1, -1, -1)), strict=False)
        repeats = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        best = max(best, (repeats, -period))
    repeats, period = best[0], -best[1]
    if period and 4 * repeats >= count - period:
        bits, skipped = bits_of(terms[-repeats:]), unseen + count - repeats - period
        yield Guess(
            terms[-period], "periodic", lambda a: [equation(a(n), a(n - period))], repeats, bits, skipped, period
        )


def _alternating(count: int) -> Series:
    return Series([1 - row % 2 * 2 for row in range(count + 1)], lambda frame, index: (-1) ** (index - frame.first))


def _powers(count: int, degree: int) -> list[Column]:
    return [(), *(((Series.power(count, power), 0),) for power in range(1, degree + 1))]


def _lagged(a: Series, powers: Sequence[Column], extra: Sequence[Column], count: int) -> list[Column]:
    """As many lags as the terms can fix and still check, each with every power of n."""
    order = min((count - len(extra) - len(powers)) // (len(powers) + 1), (MOST_COLUMNS - len(extra)) // len(powers) - 1)
    lags = [((a, lag), *power) for lag in range(order + 1) for power in powers]
    return [*extra, *lags] if order > 0 or (order == 0 and extra) else []


def constant_coefficients(terms: Sequence[int]) -> Guesses:
    count, a = len(terms), Series.of(terms)
    yield fit("recurrence", terms, _lagged(a, [()], [], count))
    powers = _powers(count, 4)
    for extra in (powers[:1], powers[:3], [*powers, ((_alternating(count), 0),)]):
        yield fit("recurrence", terms, _lagged(a, [()], extra, count))


def polynomial_coefficients(terms: Sequence[int]) -> Guesses:
    count, a = len(terms), Series.of(terms)
    # Terms that stay small almost never need a high degree, and each try takes time.
    powers = _powers(count, 10 if max(map(abs, terms)) > count**3 else 2)
    for skip in (0, 2) if count < 40 else (0,):
        for degree in range(1, min(len(powers), count // 2)):
            for extra in ([], powers[: degree + 1]) if degree <= 3 and not skip else ([],):
                columns = _lagged(a, powers[: degree + 1], extra, count - skip)
                yield fit("polynomial recurrence", terms, columns, skip=skip)
    sign = (_alternating(count), 0)
    extra = [*powers[:2], *((sign, *power) for power in powers[:2])]
    yield fit("polynomial recurrence", terms, _lagged(a, powers[:3], extra, count))


def exponential_coefficients(terms: Sequence[int]) -> Guesses:
    """Coefficients that are polynomials in q^n, as those of the Gaussian binomials are."""
    count = len(terms)
    if count > 200 or abs(terms[-1]).bit_length() < count * count / 4:
        return
    a = Series.of(terms)
    for base in (2, 3, 4, 5, 10, -2):
        power = Series([base**row for row in range(count + 1)], lambda frame, i, q=base: q ** (i - frame.first))  # type: ignore[misc]
        for degree in (1, 2, 3):
            powers: list[Column] = [((power, 0),) * times for times in range(degree + 1)]
            yield fit("polynomial recurrence", terms, _lagged(a, powers, [], count))


def nonlinear(terms: Sequence[int]) -> Guesses:
    count, a = len(terms), Series.of(terms)
    index = (Series.power(count, 1), 0)

    def products(order: int, degree: int, *others: Any) -> list[Column]:
        factors = [*((a, lag) for lag in range(1, order + 1)), *others]
        return [p for size in range(degree + 1) for p in itertools.combinations_with_replacement(factors, size)]

    new = (a, 0)
    for earlier in (products(1, 4), products(2, 3), products(1, 3, index), products(4, 2)):
        yield fit("nonlinear recurrence", terms, [(new,), *earlier])
    for order in range(2, min(9, count // 2)):
        # Somos-like: the newest term times the oldest is a quadratic in those between.
        balanced: list[Column] = [((a, lag), (a, order - lag)) for lag in range(order // 2 + 1)]
        between = products(order - 1, 2 if order <= 4 else 1)
        yield fit("nonlinear recurrence", terms, balanced + [column for column in between if column not in balanced])


def rounded_ratio(terms: Sequence[int]) -> Guesses:
    """Pisot sequences, in which the ratio of neighbours stays as constant as integers allow."""
    if len(terms) < 5 or min(terms[1:]) <= 0 or terms[-1] < len(terms) ** 3:
        return
    for name, numerator in (("floor", 0), ("round", 1), ("ceiling", 2)):

        def after(older: int, old: int, halves: int = numerator) -> int:
            return (2 * old * old + halves * older - halves // 2) // (2 * older)

        rows = range(len(terms) - 1, 2, -1)
        checked = sum(1 for _ in itertools.takewhile(lambda i: after(terms[i - 2], terms[i - 1]) == terms[i], rows))

        def formula(a: Frame, rounding: str = name) -> list[Statement]:
            return [equation(a(n), sympy.Function(rounding)(a(n - 1) ** 2 / a(n - 2)))]

        if checked >= 3:
            skipped = len(terms) - 3 - checked
            yield Guess(after(*terms[-2:]), "rounding", formula, checked, bits_of(terms[-checked:]), skipped)
