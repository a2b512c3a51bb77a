import itertools
import math
import random

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from arith_core.sequences.predictor.guess import tables
from arith_core.sequences.predictor.guess.formula import Frame, n
from arith_core.sequences.predictor.guess.search import guess_next
from arith_core.sequences.predictor.ranking.clues import FAMILIES


def first(count, rule, start=1):
    return [int(rule(index)) for index in range(start, start + count)]


def continued(start, rule, count):
    while len(start) < count:
        start = [*start, rule(start)]
    return start


def those(count, test):
    return list(itertools.islice(filter(test, itertools.count(1)), count))


CASES = [
    ("polynomial", [99, -4, *first(12, lambda i: 3 * i**4 - i)]),
    ("periodic", ([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7] * 2)[:22]),
    ("recurrence", first(12, sympy.fibonacci)),
    ("recurrence", [17, 0, 5, *first(18, sympy.tribonacci, 4)]),
    ("recurrence", continued([2], lambda a: 3 * a[-1] + len(a) ** 2, 9)),
    ("polynomial recurrence", first(10, sympy.catalan)),
    ("polynomial recurrence", first(10, sympy.subfactorial)),
    (
        "polynomial recurrence",
        first(22, lambda i: sum((math.comb(i, j) * math.comb(i + j, j)) ** 2 for j in range(i + 1))),
    ),
    ("polynomial recurrence", continued([1], lambda a: a[-1] * (3 ** len(a) - 1), 12)),
    ("nonlinear recurrence", continued([2], lambda a: a[-1] ** 2 - a[-1] + 1, 9)),
    ("nonlinear recurrence", continued([1] * 5, lambda a: (a[-1] * a[-4] + a[-2] * a[-3]) // a[-5], 20)),
    ("primes", first(15, lambda i: sympy.prime(i) ** 2 - 2)),
    ("primes", list(itertools.accumulate(first(15, sympy.prime)))),
    ("arithmetic function", first(30, lambda i: sympy.divisor_sigma(i) - 2 * sympy.totient(i))),
    ("multiplicative", first(30, lambda i: sympy.divisor_sigma(i, 3))),
    ("multiplicative", first(41, lambda i: sympy.divisor_sigma(i * i))),
    (
        "generating function",
        continued([1, 1], lambda a: len(a) * a[-1] + sum(a[i] * a[-1 - i] for i in range(len(a))), 18),
    ),
    ("Euler product", first(25, sympy.partition, 0)),
    (
        "divisor sum",
        first(40, lambda i: sum(d * d for d in sympy.divisors(i) if d % 2 == 0) + 5 * sympy.divisor_count(i)),
    ),
    ("set of numbers", those(40, lambda i: sympy.isprime(i) and i % 7 == 3)),
    ("set of numbers", those(40, lambda i: sympy.isprime(6 * i + 5))),
    ("set of numbers", those(50, lambda i: sympy.primeomega(i) == 2)),
    ("set of numbers", [2 * i**3 + 5 for i in those(20, lambda i: sympy.isprime(2 * i**3 + 5))]),
    ("rounding", first(64, lambda i: math.isqrt(7 * i * i))),
    ("rounding", continued([17, 41], lambda a: a[-1] ** 2 // a[-2], 12)),
    ("divide and conquer", continued([0, 1], lambda a: a[len(a) // 2] + len(a) % 2 * a[len(a) // 2 + len(a) % 2], 48)),
    (
        "triangle",
        [int(sympy.functions.combinatorial.numbers.stirling(i, j)) for i in range(1, 10) for j in range(1, i + 1)][:41],
    ),
    ("interleaved", [term for i in range(9) for term in (random.Random(i).randrange(1000), 3**i + 1)]),
]


@pytest.mark.parametrize(("family", "terms"), CASES, ids=[family for family, _ in CASES])
def test_each_family_finds_its_next_term(family, terms):
    guesses = guess_next(terms[:-1])
    assert guesses[0].value == terms[-1]
    guess = next(guess for guess in guesses if (guess.family, guess.value) == (family, terms[-1]))
    assert guess.checked >= 1
    assert "a(" in guess.described(guess.formula(Frame()))


def test_the_cases_cover_the_rankers_families():
    assert {family for family, _ in CASES} == set(FAMILIES)


PLAIN = ("polynomial", "periodic", "recurrence", "polynomial recurrence", "nonlinear recurrence", "primes")


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("terms", [terms for family, terms in CASES if family in PLAIN], ids=lambda terms: terms[3])
def test_sympy_finds_the_formula_true(terms, offset):
    guess = guess_next(terms[:-1])[0]
    (formula,) = guess.formula(Frame(first=offset))
    for index in range(offset + len(terms) - guess.checked - 1, offset + len(terms)):
        excess = (formula.lhs - formula.rhs).subs(n, index).replace(sympy.Function("prime"), sympy.prime)
        assert excess.replace(sympy.Function("a"), lambda place: terms[place - offset]) == 0


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ([1, 1, 2, 3, 5, 8], "a(n) = a(n-1) + a(n-2)"),
        ([1, 3, 6, 10, 15], "a(n) = n*(n + 1)/2"),
        ([50, 4, 9, 16, 25, 36, 49], "a(n) = n^2, from term 2 on"),
        ([1, 2, 5, 14, 42, 132, 429], "(n + 1)*a(n) = 2*(2*n - 1)*a(n-1)"),
    ],
)
def test_formulas_read_well(terms, reason):
    guess = guess_next(terms)[0]
    assert guess.described(guess.formula(Frame())) == reason


def test_a_formula_needs_a_term_that_it_was_not_fitted_to():
    assert guess_next([12, 157, 1004]) == []
    assert {(guess.value, guess.checked) for guess in guess_next([12, 157, 1004, 2553])} == {(4804, 1)}


def test_noise_gives_no_guess():
    rng = random.Random(0)
    assert not any(guess_next([rng.randrange(10**9) for _ in range(rng.randrange(5, 60))]) for _ in range(40))


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=4), st.lists(st.integers(-99, 99), min_size=4, max_size=4))
def test_any_linear_recurrence(weights, start):
    terms = continued(start, lambda a: sum(w * term for w, term in zip(weights, a[::-1], strict=False)), 25)
    assert guess_next(terms[:-1])[0].value == terms[-1]


@given(st.lists(st.integers(-2, 3) | st.integers(0, 10**30), max_size=40), st.booleans())
def test_any_terms_give_guesses_that_print(terms, rising):
    for guess in guess_next(list(itertools.accumulate(map(abs, terms))) if rising else terms):
        assert guess.checked >= 1
        assert guess.described(guess.formula(Frame()))


def test_terms_of_ten_thousand_digits():
    terms = first(12, lambda i: 10**10_000 * 3**i + 7**12_000)
    guess = guess_next(terms[:-1])[0]
    assert guess.value == terms[-1]
    assert len(guess.described(guess.formula(Frame()))) < 200


def test_tables_agree_with_sympy():
    oracles = {
        "sigma": sympy.divisor_sigma,
        "phi": sympy.totient,
        "tau": sympy.divisor_count,
        "mu": sympy.mobius,
        "omega": sympy.primenu,
        "bigomega": sympy.primeomega,
        "gpf": lambda i: max(sympy.primefactors(i), default=1),
    }
    for name, oracle in oracles.items():
        assert tables.functions(290)[name][1:].tolist() == first(289, oracle), name
    assert tables.primes()[:500].tolist() == first(500, sympy.prime)
