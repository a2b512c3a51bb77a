"""A guess, its evidence, and its formula."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from sympy.printing.str import StrPrinter

from arith_core._integers import digits_of

n, k, x = sympy.symbols("n k x")
Statement = Any  # a sympy relation
_SHOWN_DIGITS = 60


class Frame(NamedTuple):
    """What a formula calls its sequence, and the index of the first term."""

    name: str = "a"
    first: int = 1

    def __call__(self, index: Any) -> Any:
        return sympy.Function(self.name)(index)

    def inner(self, first: int = 0) -> "Frame":
        """For a sequence derived from this one."""
        return Frame(chr(ord(self.name) + 1), first)


@dataclass(frozen=True)
class Guess:
    value: int
    family: str
    formula: Callable[[Frame], list[Statement]]  # built on demand, since sympy is slow
    checked: int  # terms that obey the formula, beyond those that fixed it
    bits: float  # the information in those terms
    skipped: int = 0  # irregular first terms
    cost: float = 0.0  # the bits in the formula's constants

    @property
    def convincing(self) -> bool:
        return self.checked >= 4 and self.bits > 30 + self.cost and self.skipped <= self.checked

    def described(self, formula: list[Statement]) -> str:
        text = "; ".join(_Printer({"order": "none"}).doprint(part) for part in formula)
        return text + (f", from term {self.skipped + 1} on" if self.skipped else "")


def bits_of(numbers: Sequence[int]) -> float:
    return sum(math.log2(2 + abs(number)) for number in numbers)


def least_bits(numbers: Sequence[int], count: int) -> float:
    """In the `count` smallest: a fit may have spent its freedom on the large ones."""
    return bits_of(sorted(map(abs, numbers))[:count])


def equation(left: Any, right: Any) -> Statement:
    return sympy.Eq(left, right, evaluate=False)


def holds(name: str, *arguments: Any) -> Any:
    """A named function or property, such as prime(n), that sympy leaves as it is."""
    return sympy.Function(name)(*arguments)


class _Printer(StrPrinter):  # type: ignore[misc]
    """a(n) = a(n-1) + n^2, as the OEIS writes it."""

    def doprint(self, statement: Statement) -> str:
        return str(super().doprint(statement)).replace("**", "^")

    def _print_Relational(self, relation: Any) -> str:
        return f"{self._print(relation.lhs)} {relation.rel_op.replace('==', '=')} {self._print(relation.rhs)}"

    def _print_Function(self, call: Any) -> str:
        return f"{call.func.__name__}({', '.join(self._print(part).replace(' ', '') for part in call.args)})"

    def _print_Add(self, total: Any, order: Any = None) -> str:
        in_given_order = total.has(sympy.core.function.AppliedUndef) and not total.args[0].is_number
        return str(super()._print_Add(total, order="none" if in_given_order else "lex"))

    def _print_Integer(self, number: Any) -> str:
        text = digits_of(int(number))
        return text if len(text) <= _SHOWN_DIGITS else f"{text[:12]}…{text[-12:]}"

    def _print_Rational(self, number: Any) -> str:
        return f"{self._print_Integer(number.p)}/{self._print_Integer(number.q)}"

    def _print_ConditionSet(self, numbers: Any) -> str:
        conditions = numbers.condition.args if isinstance(numbers.condition, sympy.And) else [numbers.condition]
        return f"the numbers {numbers.sym} with {' and '.join(map(self._print, conditions))}"

    def _print_Contains(self, statement: Any) -> str:
        member, among = map(self._print, statement.args)
        return f"{member} {'runs through' if isinstance(statement.args[1], sympy.ConditionSet) else 'in'} {among}"
