"""Sequences whose order hides their rule: interleaved ones, triangles read by rows, and divide and conquer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from arith_core.sequences.guess.formula import Frame, Guess, Statement, bits_of, equation, holds, k, n
from arith_core.sequences.guess.recurrences import Guesses, constant_coefficients, polynomial, polynomial_coefficients
from arith_core.sequences.guess.relations import Column, Relation, Series, fit, solved_for_term


def _of_part(part: Sequence[int], family: str, naming: Callable[[Frame], list[Statement]], thorough: bool) -> Guesses:
    """The plain guessers, on a sequence b that is made from the terms and ends where they do."""
    for guesser in (polynomial, constant_coefficients, polynomial_coefficients)[: 3 if thorough else 2]:
        guesses = (
            guess for guess in guesser(part) if guess and guess.skipped <= 2 and (guess.checked > 1 or guess.bits > 8)
        )
        if guess := next(guesses, None):
            yield replace(guess, family=family, formula=lambda a, b=guess: b.formula(a.inner()) + naming(a))  # type: ignore[misc]
            return


def interleaved(terms: Sequence[int]) -> Guesses:
    for stride in range(2, min(7, len(terms) // 3 + 1)):
        start = len(terms) % stride

        def naming(a: Frame, stride: int = stride, start: int = start) -> list[Statement]:
            return [equation(a.inner()(n), a(stride * n + start + a.first))]

        part = terms[start::stride]
        yield from _of_part(part, "interleaved", naming, stride == 2 and abs(part[-1]) > len(terms) ** 3)


def _rows(values: Sequence[int], symbol: Callable[[Frame], Any], slope: int = 0) -> tuple[Series, int]:
    return Series(values, lambda frame, _: symbol(frame), slope), 0


def divide_and_conquer(terms: Sequence[int]) -> Guesses:
    """a(2n + 1) from a(n), a(n + 1) and n, and the like: functions of the digits of n."""
    padded = [*terms, 0]
    for base, first in ((2, 0), (2, 1), (3, 0), (4, 0)) if len(terms) >= 16 else ():
        last, digit = divmod(len(terms) + first, base)
        rows = range(2, last + 1)

        def term(scale: int, shift: int, first: int = first, rows: range = rows) -> tuple[Series, int]:
            values = [padded[scale * row + shift - first] for row in rows]
            is_next = scale * rows[-1] + shift - first == len(terms)
            return _rows(values, lambda a: a(scale * n + shift - first + a.first), int(is_next))

        new, index = term(base, digit), _rows(rows, lambda _: n)
        sign = _rows([1 - row % 2 * 2 for row in rows], lambda _: (-1) ** n)
        others = [term(1, 0), index, term(1, 1), term(base, digit - 1), term(1, -1), term(base, digit - 2), sign]

        def formula(relation: Relation, a: Frame, new: Series = new[0]) -> list[Statement]:
            return solved_for_term(relation, a, new.symbol(a, n))

        columns: list[Column] = [(new,), (), *((other,) for other in others)]
        yield fit("divide and conquer", new[0].values[:-1], columns, formula=formula)


def triangle(terms: Sequence[int]) -> Guesses:
    """Rows of 1, 2, 3... terms: symmetric, or with a rule like Pascal's, or with a simple column or diagonal."""
    count = len(terms)
    if count < 15:
        return
    rows = [terms[row * (row + 1) // 2 :][: row + 1] for row in range((math.isqrt(8 * count + 1) + 1) // 2)]
    last, place = len(rows) - 1, len(rows[-1])

    def by_rows(a: Frame) -> Statement:
        return equation(holds("T", n, k), a(n * (n + 1) / 2 + k + a.first))

    mirrored = [row[i] for row in rows for i in range(len(row)) if 2 * i >= len(row)]
    if (
        2 * place > last
        and all(row == row[::-1] for row in rows[:-1])
        and all(rows[-1][i] == rows[-1][last - i] for i in range(last // 2 + 1, place))
    ):
        yield Guess(
            rows[-1][last - place],
            "triangle",
            lambda a: [equation(holds("T", n, k), holds("T", n, n - k)), by_rows(a)],
            len(mirrored),
            bits_of(mirrored),
        )
    for line, index in (
        ([row[place] for row in rows[place:-1]], (n + place, place)),
        ([row[place - last - 1] for row in rows[last - place : -1]], (n + last - place, n)),
    ):

        def naming(a: Frame, index: tuple[Any, Any] = index) -> list[Statement]:
            return [equation(a.inner()(n), holds("T", *index)), by_rows(a)]

        if len(line) >= 4:
            yield from _of_part(line, "triangle", naming, False)

    cells = [
        (row, column) for row in range(2, last + 1) for column in range(1, row + 1) if (row, column) <= (last, place)
    ]
    if not place:
        return

    def above(up: int, left: int) -> tuple[Series, int]:
        values = [rows[r - up][c - left] if 0 <= c - left < len(rows[r - up]) else 0 for r, c in cells]
        return _rows(values, lambda a: holds("T", n - up, k - left), int(not up and not left))

    row, column = _rows([r for r, _ in cells], lambda _: n), _rows([c for _, c in cells], lambda _: k)
    new, *near = (above(*step) for step in ((0, 0), (1, 1), (1, 0), (0, 1), (2, 1), (2, 0), (2, 2)))
    linear: list[Column] = [(row,), (column,)]
    columns: list[Column] = [
        (new,),
        (),
        *linear,
        (row, row),
        (row, column),
        (column, column),
        *((one,) for one in near),
    ]
    columns += [(one, *factor) for one in (*near[:2], new, near[2]) for factor in linear]

    def formula(relation: Relation, a: Frame) -> list[Statement]:
        return [*solved_for_term(relation, a, holds("T", n, k)), by_rows(a)]

    yield fit("triangle", new[0].values[:-1], columns, formula=formula)
