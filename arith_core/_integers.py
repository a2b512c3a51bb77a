"""Integers to and from decimal text of any length. Python's own `int` and `str` stop at 4,300 digits."""

from decimal import Decimal

SAFE_DIGITS = 600  # under the lowest limit that Python can be set to


def parse_int(text: str) -> int:
    """`text` must already be known to be digits with an optional sign."""
    return int(text) if len(text) <= SAFE_DIGITS else int(Decimal(text))


def digits_of(value: int) -> str:
    return str(value) if value.bit_length() <= 3 * SAFE_DIGITS else str(Decimal(value))
