"""Expressions such as `57+48+96` and `37*925`, answered by the shipped windowed networks."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from arith_core._integers import parse_int
from arith_core.coupling.problems.addition.scratchpad import blank_addition
from arith_core.coupling.problems.multiplication.scratchpad import blank_product
from arith_core.coupling.relative.shipped import shipped_model
from arith_core.coupling.tokens import EOS, Example
from arith_core.errors import RunError, UserError

MOST_NUMBERS, MOST_DIGITS, MOST_DIGITS_IN_ALL = 2000, 1000, 250_000
MOST_FACTORS, MOST_DIGITS_IN_FACTORS = 20, 1000  # over all the products of an expression
_EXAMPLE = "write an expression such as 57+48+96 or 37*925"
_METHODS = {
    "sum": "running sums, written by the windowed adder",
    "product": "partial products and their running sums, written by the windowed multiplier",
}


@dataclass(frozen=True)
class Calculation:
    answer: int
    scratchpad: str  # what the networks wrote; "; " comes between one operation and the next
    method: str
    correct: bool  # by ordinary arithmetic, which is used for nothing else


def calculate(expression: str) -> Calculation:
    """A sum, a product, or a sum of products. A network's answer is fed on to the next operation as it stands."""
    terms, scratchpads, values = parse_expression(expression), [], []
    for value, *factors in terms:
        for factor in factors:
            scratchpads.append(write("product", blank_product(value, factor)))
            value = _last_number(scratchpads[-1])
        values.append(value)
    operations = ["product"] if scratchpads else []
    if len(values) > 1:
        scratchpads.append(write("sum", blank_addition(values)))
        operations.append("sum")
    answer, method = _last_number(scratchpads[-1]), "; ".join(map(_METHODS.__getitem__, operations))
    return Calculation(answer, "; ".join(scratchpads), method, answer == sum(map(math.prod, terms)))


def write(operation: Literal["sum", "product"], blank: Example) -> str:
    """The shipped network's response, without its EOS."""
    written = shipped_model(operation).decode(blank)
    if len(written) != len(blank.response) + 1 or not written.endswith(EOS):
        raise RunError(f"the network broke off its scratchpad at token {len(written):,}, so there is no answer")
    return written.removesuffix(EOS)


def _last_number(scratchpad: str) -> int:
    return parse_int(scratchpad.rpartition("=")[2].rpartition(">")[2][::-1])


def parse_expression(expression: str) -> list[list[int]]:
    """The factors of each term. Every limit is checked here, before any work."""
    text = expression.translate(str.maketrans("×·−–", "**--")).strip().removesuffix("=")
    if "-" in text:
        raise UserError(f"a minus is understood only with `mod q`; {_EXAMPLE}")
    if (count := text.count("+") + text.count("*") + 1) > MOST_NUMBERS:
        raise UserError(f"an expression may have at most {MOST_NUMBERS:,} numbers, not {count:,}")
    terms = [[_digits(factor) for factor in term.split("*")] for term in text.split("+")]
    if count == 1:
        raise UserError(f"a single number leaves nothing to work out; {_EXAMPLE}")
    factors = [factor for term in terms if len(term) > 1 for factor in term]
    for what, found, limit in (
        ("digits in all", sum(len(factor) for term in terms for factor in term), MOST_DIGITS_IN_ALL),
        ("factors", len(factors), MOST_FACTORS),
        ("digits in its factors together", sum(map(len, factors)), MOST_DIGITS_IN_FACTORS),
    ):
        if found > limit:
            raise UserError(f"an expression may have at most {limit:,} {what}, not {found:,}")
    return [[parse_int(factor) for factor in term] for term in terms]


def _digits(text: str) -> str:
    text = text.strip()
    if not re.fullmatch("[0-9]+", text):
        found = f"{text!r:.40} is not a whole number" if text else "a number is missing"
        raise UserError(f"{found}; {_EXAMPLE}")
    if len(text) > MOST_DIGITS:
        raise UserError(f"a number may have at most {MOST_DIGITS:,} digits, not {len(text):,}")
    return text
