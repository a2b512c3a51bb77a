"""Every way in which a correct scratchpad can fill a narrow window, with the token that must follow.

The lists come from the rules of column arithmetic, case by case, and not from any example. They may hold a few
fillings that never occur, but must miss none. In the names, 0 is the writer's own place and 1 the next higher one.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arith_core.coupling.relative.segments import Segment
from arith_core.coupling.relative.windows import ABSENT, NARROW
from arith_core.coupling.tokens import DIGITS, EOS, VOCABULARY, tokenize

# Windows as `Places.fill` gives them, and the next token for each.
Fillings = tuple[NDArray[np.int64], NDArray[np.int64]]

_PLUS, _EQUALS, _NEXT, _END = map(VOCABULARY.index, "+=>" + EOS)
_ = ABSENT


def _every(*choices: Iterable[int]) -> list[NDArray[np.int64]]:
    """Every combination, as one array for each choice."""
    return [axis.ravel() for axis in np.meshgrid(*map(list, choices), indexing="ij")]


def _case(segment: Segment, slots: list[Any], target: Any, where: Any = True) -> Fillings:
    """`slots` is in the order of `NARROW.slots[segment]`."""
    *columns, targets, kept = np.broadcast_arrays(segment, *slots, *[_] * (NARROW.width - len(slots)), target, where)
    return np.column_stack(columns)[kept], targets[kept]


def sum_fillings(base: int = 10) -> Iterator[Fillings]:
    """Slots: the writer; the last sum, s0 s1; the operand being added, a0 a1; the one after it, n0 n1."""
    digit, every_digit, sums = tokenize(DIGITS[:base]), range(base), Segment.SUMS

    # The opening sum is zero, and only the first operand shows how wide it is.
    n0, n1 = _every(digit, digit)
    yield _case(sums, [_EQUALS, _, _, _, _, _PLUS, digit], 0)
    yield _case(sums, [0, _, _, _, _, n0, n1], 0)
    yield _case(sums, [0, _, _, _, _, [0], _], _NEXT)

    # A separator writes the units. No "+" follows the last operand.
    s0, s1, a1, n0, n1 = _every([_EQUALS, _NEXT], every_digit, every_digit, [_PLUS, _], [*digit, _])
    possible = ((n0 == _) | (n1 != _)) & ((s0 == _NEXT) | ((s1 == 0) & (n1 != _)))
    slots = [_NEXT, s0, digit[s1], np.where(n1 == _, _, _PLUS), digit[a1], n0, n1]
    yield _case(sums, slots, digit[(s1 + a1) % base], possible)

    # A digit writes the next one.
    s0, s1, a0, a1, carry = _every(*[every_digit] * 4, [0, 1])
    column = s0 + a0 + carry
    known = [digit[column % base], digit[s0], digit[s1], digit[a0], digit[a1]]
    for following in [(_, _), *zip(*_every(digit, digit), strict=True)]:
        yield _case(sums, [*known, *following], digit[(s1 + a1 + column // base) % base])

    # The top digit ends the number. Padding leaves every operand a 0 there, and no carry leaves it.
    s0, carry, n0 = _every(every_digit, [0, 1], [0, _])
    slots = [digit[(s0 + carry) % base], digit[s0], _, 0, _, n0, _]
    yield _case(sums, slots, np.where(n0 == _, _END, _NEXT), s0 + carry < base)


def product_fillings(base: int = 10) -> Iterator[Fillings]:
    yield from _partial_fillings(base)
    yield from _total_fillings(base)


def _partial_fillings(base: int) -> Iterator[Fillings]:
    """Slots: the writer; A, a0 a1; the digit of B in use, b, and the one after it, n."""
    digit, every_digit, partials = tokenize(DIGITS[:base]), range(base), Segment.PARTIALS
    following = [*digit, _]

    own, a1, b, n = _every([_EQUALS, _PLUS], every_digit, every_digit, following)
    yield _case(partials, [own, _, digit[a1], digit[b], n], digit[a1 * b % base])

    # The carry of a product by b is 0, or less than b. Past the top of A, a1 is absent and counts as 0.
    a0, a1, b, carry, n = _every(every_digit, [*every_digit, _], every_digit, every_digit, following)
    column = a0 * b + carry
    slots = [digit[column % base], digit[a0], np.where(a1 == _, _, digit[a1]), digit[b], n]
    possible = (carry == 0) | ((carry < b) & ((a0 > 0) | (a1 != _)))
    yield _case(partials, slots, digit[(a1.clip(0) * b + column // base) % base], possible)

    # The top digit is the last carry.
    b, carry, n = _every(every_digit, every_digit, following)
    slots = [digit[carry], _, _, digit[b], n]
    yield _case(partials, slots, np.where(n == _, _EQUALS, _PLUS), (carry == 0) | (carry < b))


def _total_fillings(base: int) -> Iterator[Fillings]:
    """Slots: the writer; the last sum, s0 s1; the shifted partial product, p0 p1; the next digit of B, n."""
    digit, every_digit, totals = tokenize(DIGITS[:base]), range(base), Segment.TOTALS
    following, top_digit = [*digit, _], range(base - 1)  # the top digit of a partial product is a carry

    # The first sum is a copy of the first partial product.
    own, p1, n = _every([_EQUALS, *digit], digit, following)
    yield _case(totals, [own, _, _, own, p1, n], p1)

    # Below the shifted partial product, the last sum is copied. Its "+" stands one place below its units.
    s0, s1, p1, n = _every([_EQUALS, _NEXT, *digit], digit, [_, _PLUS], following)
    possible = np.select([s0 == _EQUALS, s0 == _NEXT], [p1 == _PLUS, p1 == _], True)
    yield _case(totals, [np.where(s0 == _EQUALS, _NEXT, s0), s0, s1, _, p1, n], s1, possible)

    # From that "+" on, the two are added. The last sum is one place shorter, so s1 may be absent.
    s0, s1, p0, p1, carry, n = _every(every_digit, *[[*every_digit, _]] * 2, every_digit, [0, 1], following)
    column = s0 + p0.clip(0) + carry
    slots = [
        digit[column % base],
        digit[s0],
        np.where(s1 == _, _, digit[s1]),
        np.where(p0 == _, _PLUS, digit[p0]),
        digit[p1],
        n,
    ]
    possible = ((p0 != _) | ((carry == 0) & (s1 != _))) & ((s1 != _) | (p1 < base - 1))
    yield _case(totals, slots, digit[(s1.clip(0) + p1 + column // base) % base], possible)

    # The top digit ends the number.
    p0, carry, n = _every(top_digit, [0, 1], following)
    yield _case(totals, [digit[p0 + carry], _, _, digit[p0], _, n], np.where(n == _, _END, _NEXT))
