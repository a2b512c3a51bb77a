"""Guesses from a generating function: an algebraic or differential equation, or an Euler product."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy
from flint import fmpz_poly

from arith_core.sequences.predictor.guess.arithmetic import from_functions, moebius_transform, proper_divisor_sum
from arith_core.sequences.predictor.guess.formula import Frame, Guess, Statement, equation, holds, k, n, x
from arith_core.sequences.predictor.guess.recurrences import Guesses, constant_coefficients, periodic, polynomial
from arith_core.sequences.predictor.guess.relations import MOST_COLUMNS, Relation, Series, fit

# Products of series cost the square of their size.
_MOST_TERMS, _MOST_BITS = 300, 2000
_A = sympy.Function("A")(x)


def _affordable(terms: Sequence[int]) -> bool:
    return 8 <= len(terms) <= _MOST_TERMS and max(map(abs, terms)).bit_length() <= _MOST_BITS


def _generating_function(a: Frame, first: int = 0) -> Statement:
    return equation(_A, holds("Sum", a(n + a.first) * x ** (n + first)))


def _coefficients(series: fmpz_poly, count: int) -> list[int]:
    return [int(series[place]) for place in range(count + 1)]


def algebraic(terms: Sequence[int]) -> Guesses:
    """A polynomial equation in x and A(x), or a Riccati-like one with A'(x)."""
    count = len(terms)
    if not _affordable(terms) or abs(terms[-1]) < count**3:
        return
    series, start = fmpz_poly(list(terms)), terms[0]
    one = Series([1] + [0] * count, lambda *_: 1)
    # Not `pow_trunc` and `mul_low`, which python-flint 0.8 lacks.
    products = itertools.accumulate([series] * 5, lambda power, factor: (power * factor).truncate(count + 1))
    powers = [
        Series(_coefficients(power, count), lambda *_, p=p: _A**p, p * start ** (p - 1))
        for p, power in enumerate(products, start=1)
    ]
    scaled = fmpz_poly([place * term for place, term in enumerate(terms)])
    derivative = Series(_coefficients(scaled, count), lambda *_: x * holds("A'", x), count)
    both = Series(_coefficients(scaled * series, count), lambda *_: x * _A * holds("A'", x), count * start)

    def formula(relation: Relation, a: Frame) -> list[Statement]:
        groups: dict[Any, Any] = {}
        for weight, ((part, lag),) in relation:
            groups[part.symbol(a, n)] = groups.get(part.symbol(a, n), 0) + weight * x**lag
        total = sympy.Add(*(sympy.factor(factor) * part for part, factor in reversed(groups.items())), evaluate=False)
        return [equation(total, 0), _generating_function(a)]

    for parts in [*(powers[:degree] for degree in range(2, 6)), [*powers[:2], derivative, both]]:
        columns = [((part, lag),) for lag in range(MOST_COLUMNS // (len(parts) + 1)) for part in (one, *parts)]
        yield fit("generating function", terms, columns, from_zero=True, formula=formula)


def _simple(parts: Sequence[int]) -> Guess | None:
    guesses = [*polynomial(parts), *periodic(parts), next(constant_coefficients(parts))]
    return max(filter(None, guesses), key=lambda guess: guess.checked, default=None)


def divisor_sums(terms: Sequence[int]) -> Guesses:
    for skipped in (0, 1):
        parts = moebius_transform(terms[skipped:])
        if len(parts) >= 8 and (inner := _simple(parts)) and inner.checked >= 3:

            def formula(a: Frame, inner: Guess = inner, skipped: int = skipped) -> list[Statement]:
                total = holds("sum_over_divisors", a.inner()(k), k, n - a.first - skipped + 1)
                return [equation(a(n), total), *inner.formula(a.inner(1))]

            yield replace(inner, value=inner.value + proper_divisor_sum(parts), family="divisor sum", formula=formula)


def euler_product(terms: Sequence[int]) -> Guesses:
    """A(x) is the product of (1 - x^k)^-b(k), with a simple b: most counts of partitions, and the eta quotients."""
    if not _affordable(terms):
        return
    zeros = next((place for place, term in enumerate(terms) if term), 0)
    unit = terms[zeros]
    if unit and not any(term % unit for term in terms):
        yield _euler_product([term // unit for term in terms[zeros:]], unit, unit * x**zeros, 0)
    yield _euler_product([1, *terms], 1, 1, 1)


def _euler_product(series: list[int], unit: int, factor: Any, first: int) -> Guess | None:
    sums: list[int] = []  # the coefficients of x A'(x) / A(x), from x^1

    def carried() -> int:
        return sum(map(math.prod, zip(sums, series[len(sums) : 0 : -1], strict=True)))

    for place in range(1, len(series)):
        sums.append(place * series[place] - carried())
        if abs(sums[-1]) > 2**64:
            return None
    weighted = moebius_transform(sums)
    exponents = [part // place for place, part in enumerate(weighted, start=1)]
    if len(exponents) < 6:
        return None
    inner = _simple(exponents) or _few_etas(exponents) or next(filter(None, from_functions(exponents)), None)
    if inner is None:
        return None
    total = len(series) * inner.value + proper_divisor_sum(weighted) + carried()

    def formula(a: Frame) -> list[Statement]:
        product = equation(_A, first * -1 + factor * holds("Product", (1 - x**k) ** -a.inner()(k)))
        return [product, *inner.formula(a.inner(1)), _generating_function(a, first)]

    bits = max(inner.bits, inner.checked * math.log2(2 + abs(series[len(series) // 2])))
    return replace(
        inner, value=unit * total // len(series), family="Euler product", formula=formula, bits=bits, skipped=0
    )


def _few_etas(exponents: list[int]) -> Guess | None:
    """An eta quotient whose period is too long to be seen twice: b is a divisor sum of very few parts."""
    parts = moebius_transform(exponents)
    used = {place: part for place, part in enumerate(parts, start=1) if part}
    checked = len(parts) - max(used, default=0)
    if checked < 3 or 3 * len(used) > len(parts):
        return None

    def formula(b: Frame) -> list[Statement]:
        return [equation(b(n), sympy.Add(*(part * holds("divides", place, n) for place, part in used.items())))]

    return Guess(proper_divisor_sum(parts), "Euler product", formula, checked, checked, cost=4 * len(used))
