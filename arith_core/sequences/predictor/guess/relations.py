"""The search that most guessers share: a linear relation among products of series, solved for the next term.

Columns come simplest first, and the first that depends on those before it gives the relation. That is found modulo a
prime, which is quick at any size of term, and then solved and checked in exact integers.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from flint import fmpz_mat, nmod_mat
from numpy.typing import NDArray

from arith_core.sequences.predictor.guess.formula import Frame, Guess, Statement, bits_of, equation, least_bits, n

PRIME = 2**31 - 1
MOST_COLUMNS = 48
_SPARE_ROWS = 12


class Series:
    """A value for each row, and one more for the row of the next term, taken as if that term were 0."""

    def __init__(self, values: Sequence[int], symbol: Callable[[Frame, Any], Any], slope: int = 0) -> None:
        """`symbol` names it at an index. `slope` is what its last value gains for each unit of the next term."""
        self.values, self.symbol, self.slope = values, symbol, slope
        self.reduced = np.array([0] * MOST_COLUMNS + [value % PRIME for value in values], dtype=np.int64)

    @classmethod
    def of(cls, terms: Sequence[int]) -> "Series":
        return cls([*terms, 0], lambda frame, index: frame(index), slope=1)

    @classmethod
    def power(cls, count: int, degree: int) -> "Series":
        return cls([row**degree for row in range(count + 1)], lambda frame, index: (index - frame.first) ** degree)


Column = tuple[tuple[Series, int], ...]  # a product of series, each at a lag; () is the constant 1
Relation = list[tuple[int, Column]]


def _exact(column: Column, row: int) -> int:
    return math.prod(series.values[row - lag] if lag <= row else 0 for series, lag in column)


def _reduced(column: Column, start: int, stop: int) -> NDArray[np.int64]:
    parts = [series.reduced[MOST_COLUMNS + start - lag : MOST_COLUMNS + stop - lag] for series, lag in column]
    product = parts[0] if parts else np.ones(stop - start, dtype=np.int64)
    for part in parts[1:]:
        product = product * part % PRIME
    return product


def _slope(column: Column, row: int) -> int:
    for place, (series, lag) in enumerate(column):
        if series.slope and not lag:
            return series.slope * _exact(column[:place] + column[place + 1 :], row)
    return 0


def _lag(columns: Sequence[Column]) -> int:
    return max((lag for column in columns for series, lag in column if series.slope), default=0)


def _first_relation(columns: Sequence[Column], start: int, stop: int) -> tuple[Relation, int] | None:
    """The relation, and the number of constants that were free to choose in it."""
    entries = np.array([_reduced(column, start, stop) for column in columns]).T
    echelon, rank = nmod_mat(stop - start, len(columns), entries.ravel().tolist(), PRIME).rref()
    if rank == len(columns):
        return None
    last = next((index for index in range(rank) if not int(echelon[index, index])), rank)
    used = [columns[index] for index in range(last) if int(echelon[index, last])] + [columns[last]]
    kernel, nullity = fmpz_mat([[_exact(column, row) for column in used] for row in range(start, stop)]).nullspace()
    if nullity != 1:
        return None
    weights = [int(kernel[index, 0]) for index in range(len(used))]
    common = math.gcd(*weights)
    return [(weight // common, column) for weight, column in zip(weights, used, strict=True)], last


def fit(
    family: str,
    terms: Sequence[int],
    columns: Sequence[Column],
    *,
    skip: int = 0,
    from_zero: bool = False,
    least_checks: int = 1,
    formula: Callable[[Relation, Frame], list[Statement]] | None = None,
) -> Guess | None:
    """`terms` has one term for each row. With `from_zero`, the series are 0 before their first row."""
    count = len(terms)
    start = max(skip + (0 if from_zero else _lag(columns)), count - len(columns) - _SPARE_ROWS)
    columns = columns[: max(0, count - start)]  # so that at least one row is left over as a check
    if not columns or not (found := _first_relation(columns, start, count)):
        return None
    relation, free = found

    def residual(row: int) -> int:
        return sum(weight * _exact(column, row) for weight, column in relation)

    def slope_at(row: int) -> int:
        return sum(weight * _slope(column, row) for weight, column in relation)

    slope = slope_at(count)
    if not slope or residual(count) % slope:
        return None
    earliest = 0 if from_zero else _lag([column for _, column in relation])
    while start > earliest and not residual(start - 1):
        start -= 1
    # Where the term's own coefficient vanishes, the relation says nothing about it.
    silent = sum(not slope_at(row) for row in range(max(start, count - 2 * MOST_COLUMNS), count))
    if (checked := count - start - free - silent) < least_checks:
        return None
    return Guess(
        -residual(count) // slope,
        family,
        lambda frame: (formula or solved_for_term)(relation, frame),
        checked,
        least_bits(terms[start:], checked),
        start - earliest,
        bits_of([weight for weight, _ in relation]),
    )


def solved_for_term(relation: Relation, frame: Frame, term: Any = None) -> list[Statement]:
    """The parts with the newest `term` on the left, and the rest on the right, with polynomial factors gathered."""
    term = frame(n) if term is None else term
    groups: dict[Any, Any] = {}
    for weight, column in relation:
        product = sympy.Mul(weight, *(series.symbol(frame, n - lag) for series, lag in column))
        factor, rest = product.as_independent(sympy.core.function.AppliedUndef, as_Add=False)
        groups[rest] = groups.get(rest, 0) + factor
    left = {rest: factor for rest, factor in groups.items() if rest.has(term)}
    lead = sympy.expand(next(iter(left.values())))
    scale = (
        lead
        if lead.is_number and len(left) == 1
        else -1
        if lead.as_ordered_terms(order="grlex")[0].as_coeff_Mul()[0] < 0
        else 1
    )

    def side(parts: dict[Any, Any], sign: int) -> Any:
        ordered = sorted(parts.items(), key=lambda part: part[0] == 1)
        return sympy.Add(*(sympy.factor(sign * factor / scale) * rest for rest, factor in ordered), evaluate=False)

    return [equation(side(left, 1), side({rest: factor for rest, factor in groups.items() if rest not in left}, -1))]
