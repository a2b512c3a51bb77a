"""Increasing sequences that list all numbers of some kind: primes in residue classes, or k with 6k + 1 prime."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from arith_core._primes import is_prime
from arith_core.sequences.predictor.guess import tables
from arith_core.sequences.predictor.guess.formula import Frame, Guess, Statement, bits_of, equation, holds, k, n
from arith_core.sequences.predictor.guess.recurrences import Guesses
from arith_core.sequences.predictor.guess.tables import SIEVE_SIZE, TABLE_SIZE, Ints

Flags = NDArray[np.bool_]
_MOST_CONDITIONS, _LONGEST_SCAN, _LARGEST = 4, 300_000, 10**7


class _Condition(NamedTuple):
    test: Callable[[Ints], Flags]
    statement: Callable[[], Statement]


def _are_prime(numbers: Ints) -> Flags:
    flags: Flags = tables.prime_flags()[numbers.clip(0, SIEVE_SIZE - 1)]
    large = numbers >= SIEVE_SIZE
    for prime in (2, 3, 5, 7, 11, 13) if large.any() else ():
        large &= numbers % prime != 0
    flags[large] = [is_prime(number) for number in numbers[large].tolist()]
    return flags


def _are_square(numbers: Ints) -> Flags:
    return np.asarray(np.sqrt(numbers.clip(0)).round().astype(np.int64) ** 2 == numbers)


@cache
def _forms() -> Ints:
    """The coefficients of k², k and 1, simplest first."""
    linear = itertools.product([0], range(1, 61), range(-100, 101))
    quadratic = itertools.product(range(1, 13), range(-12, 13), range(-45, 46))
    forms = np.array([*linear, *quadratic])
    return forms[np.argsort(np.abs(forms) @ [8, 2, 1], kind="stable")]


def _form_conditions(members: Ints) -> Iterator[_Condition]:
    for name, test in (("isprime", _are_prime), ("issquare", _are_square)):
        forms = _forms() if name == "isprime" else _forms()[_forms()[:, 0] == 0]
        for member in members[1:].tolist():
            # Past the sieve each test is slow, so the small members must already have ruled out most forms.
            values = forms @ [member**2, member, 1]
            if name == "isprime" and len(forms) > 300:
                forms, values = forms[values < SIEVE_SIZE], values[values < SIEVE_SIZE]
            if not len(forms := forms[test(values)]):
                break
        for a, b, c in forms[:6].tolist():
            yield _Condition(
                lambda v, a=a, b=b, c=c, test=test: test((a * v + b) * v + c),  # type: ignore[misc]
                lambda a=a, b=b, c=c, name=name: equation(holds(name, a * k**2 + b * k + c), 1),  # type: ignore[misc]
            )


def _among(name: Callable[[], sympy.Expr], values: Callable[[Ints], Ints], members: Ints) -> Iterator[_Condition]:
    """That `values` takes only what it took at the members, if those soon stopped bringing anything new."""
    seen, first_places = np.unique(values(members[1:]), return_index=True)
    if first_places.max() < 0.6 * len(members) and 3 * len(seen) <= len(members):
        yield _Condition(
            lambda numbers: np.isin(values(numbers), seen),
            lambda: sympy.Contains(name(), sympy.FiniteSet(*seen.tolist()), evaluate=False),
        )


def _conditions(members: Ints) -> Iterator[_Condition]:
    yield from _form_conditions(members)
    if members[-1] < TABLE_SIZE // 2:
        table = tables.functions(TABLE_SIZE if members[-1] > 2**13 else 2**16)
        for name, shift in itertools.product(("bigomega", "omega", "mu", "tau", "gpf"), (0, 1, -1)):
            yield from _among(
                lambda name=name, shift=shift: holds(name, k + shift),  # type: ignore[misc]
                lambda v, name=name, shift=shift: table[name].take(v + shift, mode="clip"),  # type: ignore[misc]
                members,
            )
    for base in (2, 10):
        yield from _among(lambda b=base: holds("digit_sum", k, b), lambda v, b=base: tables.digit_sum(v, b), members)  # type: ignore[misc]
    residues = np.sort(members[1:, None] % np.arange(2, 1000), axis=0)
    classes = 1 + (np.diff(residues, axis=0) > 0).sum(0)
    shares = np.where(3 * classes <= len(members), classes / np.minimum(np.arange(2, 1000), members[-1] / 2), 1)
    for modulus in (2 + np.argsort(shares, kind="stable")[:3]).tolist():
        yield from _among(lambda m=modulus: holds("mod", k, m), lambda v, m=modulus: v % m, members)  # type: ignore[misc]


def listed_set(terms: Sequence[int]) -> Guesses:
    """The conditions are chosen on the first three quarters of the terms, and must then list the rest."""
    recent = terms[-200:]
    if len(recent) < 8 or recent[0] < 0 or recent[-1] > _LARGEST or any(b <= a for a, b in itertools.pairwise(recent)):
        return
    checked = max(3, len(recent) // 4)
    members, later = np.array(recent[:-checked]), np.array(recent[-checked:])
    stop = recent[-1] + 2 * (recent[-1] - int(members[-1])) + 100
    low = max(int(members[1]), stop - _LONGEST_SCAN)
    if low > members[-2]:
        return
    conditions = [condition for condition in _conditions(members) if condition.test(later).all()]
    numbers, chosen, wanted = np.arange(low, members[-1] + 1), list[_Condition](), (members >= low).sum()
    while len(numbers) > wanted and conditions and len(chosen) < _MOST_CONDITIONS:
        probe = numbers[:: 1 + len(numbers) // 1000 | 1]
        chosen.append(conditions.pop(int(np.argmin([condition.test(probe).sum() for condition in conditions]))))
        if len(left := numbers[chosen[-1].test(numbers)]) == len(numbers):
            chosen.pop()
            break
        numbers = left
    if len(numbers) > wanted or not chosen:
        return
    ahead = np.arange(members[-1] + 1, stop)
    for condition in chosen:
        ahead = ahead[condition.test(ahead)]

    def formula(a: Frame) -> list[Statement]:
        listed = sympy.ConditionSet(k, sympy.And(*(condition.statement() for condition in chosen)), sympy.S.Integers)
        return [sympy.Contains(a(n), listed, evaluate=False)]

    if len(ahead) > checked and ahead[checked - 1] == recent[-1]:
        bits = bits_of(np.diff(recent[-checked - 1 :]).tolist())
        yield Guess(int(ahead[checked]), "set of numbers", formula, checked, bits, cost=4 * len(chosen))


def prime_values(terms: Sequence[int]) -> Guesses:
    """The primes among the values of a quadratic or a cubic, c k^d + b k + e, with small coefficients."""
    count = len(terms)
    if not 8 <= count <= 200 or not 0 < terms[0] < terms[-1] < 10**13 or terms[-1] < count**2:
        return
    if any(b <= a for a, b in itertools.pairwise(terms)) or not all(map(is_prime, terms[-4:])):
        return
    checked = count // 3
    fitted = np.array(terms[-checked - 6 : -checked] if count > 9 else terms[:-checked])
    degree, lead, slope = (part.ravel() for part in np.mgrid[2:5, 1:41, -12:13])
    roots = ((fitted[:, None] / lead) ** (1 / degree)).round().astype(np.int64)
    # The root of the leading part is within a few of k.
    tried = roots + np.arange(-3, 4)[:, None, None]
    constants = fitted[:, None] - lead * tried**degree - slope * tried
    for shift, form in np.argwhere((constants == constants[:, :1]).all(1))[:3].tolist():
        d, c, b, e = (int(part) for part in (degree[form], lead[form], slope[form], constants[shift, 0, form]))
        start = int(tried[shift, -1, form]) + 1
        values = (c * root**d + b * root + e for root in range(start, start + 20_000))
        *listed, value = [*itertools.islice(filter(is_prime, values), checked + 1)] or [0]

        def formula(a: Frame, form: sympy.Expr = c * k**d + b * k + e) -> list[Statement]:
            roots = sympy.ConditionSet(k, equation(holds("isprime", form), 1), sympy.S.Integers)
            return [equation(a(n), form.subs(k, a.inner()(n))), sympy.Contains(a.inner()(n), roots, evaluate=False)]

        if listed == list(terms[-checked:]):
            yield Guess(value, "set of numbers", formula, checked, bits_of(listed), cost=16)
            return


def floor_of_a_line(terms: Sequence[int]) -> Guesses:
    """Beatty sequences. The next term is given only if every line through the others agrees on it."""
    recent = terms[-200:]
    steps = {after - before for before, after in itertools.pairwise(recent)}
    if len(recent) < 12 or len(steps) != 2 or max(steps) - min(steps) != 1:
        return
    rises = [term - recent[0] - place * min(steps) for place, term in enumerate(recent)]

    def slopes(values: list[int]) -> tuple[Fraction, Fraction]:
        spans = [(np.subtract(values[run:], values[:-run]), run) for run in range(1, len(values))]
        return max(Fraction(int(d.max()) - 1, run) for d, run in spans), min(
            Fraction(int(d.min()) + 1, run) for d, run in spans
        )

    options = [(rise, *slopes([*rises, rise])) for rise in (rises[-1], rises[-1] + 1)]
    possible = [option for option in options if option[1] < option[2]]
    if len(possible) != 1:
        return
    ((rise, low, high),) = possible
    inside = Fraction(low.numerator + high.numerator, low.denominator + high.denominator)
    slope, start = (
        inside + min(steps),
        recent[0] + max(value - place * inside for place, value in enumerate([*rises, rise])),
    )

    def formula(a: Frame) -> list[Statement]:
        line = sympy.Rational(slope) * (n - a.first - (len(terms) - len(recent))) + sympy.Rational(start)
        return [equation(a(n), holds("floor", sympy.together(line)))]

    # A line through N points takes about 3 log2 N bits to name, and each step is one bit.
    checked = len(recent) - 1 - 3 * len(recent).bit_length()
    if checked > 0:
        value = recent[0] + rise + len(recent) * min(steps)
        yield Guess(value, "rounding", formula, checked, checked, len(terms) - len(recent))
