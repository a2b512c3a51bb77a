"""Integers to and from decimal text of any length. Python's own `int` and `str` stop at 4,300 digits."""

import re
from decimal import Decimal

from arith_core.errors import UserError

SAFE_DIGITS = 600  # under the lowest limit that Python can be set to


def parse_int(text: str) -> int:
    """`text` must already be known to be digits with an optional sign."""
    return int(text) if len(text) <= SAFE_DIGITS else int(Decimal(text))


def digits_of(value: int) -> str:
    return str(value) if value.bit_length() <= 3 * SAFE_DIGITS else str(Decimal(value))


def typed_digits(text: str, name: str, advice: str, most_digits: int | None = None) -> str:
    """The digits of a whole number that a person typed. An error calls it `name`, and ends with `advice`."""
    digits = text.strip()
    if not digits:
        raise UserError(f"{name} is missing; {advice}")
    if not re.fullmatch("[0-9]+", digits):
        raise UserError(f"{digits!r:.40} is not a whole number; {advice}")
    if most_digits is not None and len(digits) > most_digits:
        raise UserError(f"{name} may have at most {most_digits:,} digits, not {len(digits):,}")
    return digits


def parse_typed_number(text: str, name: str, advice: str, most_digits: int | None = None) -> int:
    return parse_int(typed_digits(text, name, advice, most_digits))


def shortened(value: int | str, most_digits: int) -> str:
    """A longer number keeps its two ends, and says how long it is."""
    text = value if isinstance(value, str) else digits_of(value)
    if len(text) <= most_digits:
        return text
    kept = max(2, most_digits // 3)
    return f"{text[:kept]}…{text[-kept:]} ({len(text.lstrip('-')):,} digits)"


def round_count(count: float) -> str:
    """Such as 95K or 3.2M."""
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}K"
