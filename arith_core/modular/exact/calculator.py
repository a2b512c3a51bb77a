"""Expressions such as `5+9+200 mod 257`, answered by the shipped network."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from arith_core._integers import parse_int
from arith_core.errors import UserError
from arith_core.modular.exact.logarithms import check_prime
from arith_core.modular.exact.shipped import shipped_vernier

MOST_NUMBERS, MOST_DIGITS, MOST_DIGITS_OF_Q = 1000, 1000, 100
_EXAMPLE = "write an expression such as 5+9+200 mod 257 or 5*9*200 mod 257"
_SIGNS = str.maketrans("−–×·", "--**")


@dataclass(frozen=True)
class Calculation:
    answer: int
    method: str
    correct: bool  # by ordinary arithmetic, which is used for nothing else


def calculate(expression: str) -> Calculation:
    """A sum, a product, or a sum of products, followed by `mod q`. Products need a prime q."""
    terms, q = parse_expression(expression)
    vernier, products = shipped_vernier(), [factors for factors in terms if len(factors) > 1]
    values, steps = [factors[0] for factors in terms if len(factors) == 1], []
    if products:
        values += _in_pieces(vernier.products, products, q, vernier.n_terms)
        with_zero = [any(factor % q == 0 for factor in factors) for factors in products]
        if not all(with_zero):
            steps.append("product as a sum of discrete logarithms, by vernier decoding")
        if any(with_zero):
            steps.append("a product with a zero factor is 0 by rule")
    if len(terms) > 1 or not products:
        values = _in_pieces(vernier.sums, [values], q, vernier.n_terms)
        steps.append("sum by vernier decoding")
    if max(len(terms), *map(len, terms)) > vernier.n_terms:
        steps.append(f"fed in pieces of {vernier.n_terms}")
    truth = sum(math.prod(factor % q for factor in factors) for factors in terms) % q
    return Calculation(values[0], "; ".join(steps), values[0] == truth)


def _in_pieces(
    combine: Callable[[list[list[int]], int], list[int]], rows: list[list[int]], q: int, size: int
) -> list[int]:
    """One value for each row, in any order. The network's answers for the pieces of a long row are fed to it again."""
    finished: list[int] = []
    while rows:
        pieces = [[row[start : start + size] for start in range(0, len(row), size)] for row in rows]
        answers = iter(combine([piece for row in pieces for piece in row], q))
        rows = [list(islice(answers, len(row))) for row in pieces]
        finished += [row[0] for row in rows if len(row) == 1]
        rows = [row for row in rows if len(row) > 1]
    return finished


def parse_expression(expression: str) -> tuple[list[list[int]], int]:
    """The factors of each term, with its sign in the first, and q."""
    left, *moduli = expression.translate(_SIGNS).lower().strip().removesuffix("=").split("mod")
    if len(moduli) != 1:
        raise UserError(f"`mod q` must come once, at the end; {_EXAMPLE}")
    left, modulus = left.strip(), moduli[0].strip()
    if left.endswith("(") and modulus.endswith(")"):  # 5 + 9 (mod 257)
        left, modulus = left[:-1].strip(), modulus[:-1]
    if left.startswith("(") and left.endswith(")") and left.count("(") == 1:  # (5 + 9) mod 257
        left = left[1:-1].strip()
    q = _number(modulus, "q", MOST_DIGITS_OF_Q)
    if q < 2:
        raise UserError(f"q must be at least 2, not {q}")
    pieces = re.split("([-+*])", left if left.startswith(("+", "-")) else f"+{left}", maxsplit=MOST_NUMBERS + 1)[1:]
    if len(pieces) > 2 * MOST_NUMBERS:
        raise UserError(f"an expression may have at most {MOST_NUMBERS:,} numbers")
    terms: list[list[int]] = []
    for sign, text in zip(pieces[::2], pieces[1::2], strict=True):
        value = _number(text, "a number", MOST_DIGITS)
        if sign == "*":
            terms[-1].append(value)
        else:
            terms.append([-value if sign == "-" else value])
    if any(len(factors) > 1 for factors in terms):
        check_prime(q)
    return terms, q


def _number(text: str, name: str, most_digits: int) -> int:
    text = text.strip()
    if not re.fullmatch("[0-9]+", text):
        found = f"{text!r:.40} is not a whole number" if text else f"{name} is missing"
        raise UserError(f"{found}; {_EXAMPLE}")
    if len(text) > most_digits:
        raise UserError(f"{name} may have at most {most_digits:,} digits, not {len(text):,}")
    return parse_int(text)
