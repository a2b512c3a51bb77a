"""One sequence as it was read, one term, and the limits on both."""

import re
from typing import NamedTuple

from arith_core._integers import parse_int, shortened
from arith_core.errors import UserError

MOST_DIGITS, MOST_TERMS = 50_000, 200_000
TOO_LARGE = 10**MOST_DIGITS
_INTEGER = re.compile(r"([-+]?)([0-9]+)(\.00?)?")
_FLOAT_DIGITS, _SHOWN_DIGITS = 15, 24


class Entry(NamedTuple):
    name: str | None
    terms: list[int | None]  # None is a gap
    first: int | None  # the index of the first term, if the text gives it

    def in_words(self) -> str:
        known = [term for term in self.terms if term is not None]
        if not known:
            return "no terms"
        first, last = (shortened(term, _SHOWN_DIGITS) for term in (known[0], known[-1]))
        return f"{len(known):,} terms, from {first} to {last}" if len(known) > 1 else f"1 term, {first}"


def is_term(word: str) -> bool:
    return word == "?" or bool(_INTEGER.fullmatch(word))


def read_term(word: str, place: str) -> int | None:
    """`place` names the file and line, for a message."""
    if word == "?":
        return None
    if not (match := _INTEGER.fullmatch(word)):
        raise UserError(f"{place}: {_shown(word)} {_fault(word)}")
    sign, digits, point = match.groups()
    if len(digits) > MOST_DIGITS:
        raise UserError(f"{place}: a term has {len(digits):,} digits, and the limit is {MOST_DIGITS:,}")
    if len(digits) > 1 and digits[0] == "0":
        raise UserError(
            f"{place}: {_shown(word)} starts with a zero; is it part of a number with thousands separators?"
        )
    if point and len(digits) > _FLOAT_DIGITS:
        raise UserError(f"{place}: {_shown(word)} was stored as a float, and may have lost digits")
    return parse_int(sign + digits)


def _shown(word: str) -> str:
    return repr(word if len(word) <= 40 else f"{word[:20]}…{word[-15:]}")


def _fault(word: str) -> str:
    if not word:
        return "is an empty place among the terms; write ? for a gap"
    if re.fullmatch(r"[-+]?[0-9]+([.,][0-9]+)?[eE][-+]?[0-9]+", word):
        return "is in scientific notation, and may have lost digits; export the cells as text, in full"
    if re.fullmatch(r"[-+]?[0-9]{1,3}([,.'’\s][0-9]{3})+", word):
        return "may be one number with thousands separators, or not; remove them, or put a space after each comma"
    if word in ("...", "…"):
        return "may only end a sequence; write ? for one missing term"
    return "is not an integer"


def check_count(count: int, place: str) -> None:
    if count > MOST_TERMS:
        raise UserError(f"{place} has more than {MOST_TERMS:,} terms, which is the limit")


def check_limits(entry: Entry) -> None:
    label = entry.name or "the sequence"
    check_count(len(entry.terms), label)
    if any(term and abs(term) >= TOO_LARGE for term in entry.terms):
        raise UserError(f"{label} has a term of more than {MOST_DIGITS:,} digits, which is the limit")
