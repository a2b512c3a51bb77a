"""From a file or standard input, plain or gzipped, to its text and its numbered lines."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import webencodings

from arith_core.errors import UserError

MOST_BYTES = 2**29  # unpacked; several times the whole OEIS
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # which is no comment
Lines = Iterator[tuple[int, str]]
_GZIP_START = b"\x1f\x8b"
_SPREADSHEET_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods are zip archives; .xls


def read_text(path: Path | None, most_bytes: int | None = None, errors: str = "strict") -> str:
    """None is standard input. The text is UTF-8, or UTF-16 if a byte-order mark says so."""
    name = str(path or "standard input")
    most_bytes = most_bytes or MOST_BYTES
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from None
    return decode_text(data, name, most_bytes, errors)


def decode_text(data: bytes, name: str, most_bytes: int, errors: str = "strict") -> str:
    data = _unpacked(data, name, most_bytes)
    if data.startswith(_SPREADSHEET_STARTS):
        raise UserError(f"{name} is a spreadsheet or a zip archive; save it as CSV, or unpack it")
    try:
        text, _ = webencodings.decode(data, "utf-8", errors=errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name} is damaged, or is not UTF-8 text: see line {line}") from None
    return str(text)


def _unpacked(data: bytes, name: str, most_bytes: int) -> bytes:
    try:
        if data.startswith(_GZIP_START) and len(data) <= most_bytes:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_bytes + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{name} is a damaged or incomplete gzip file ({error})") from None
    if len(data) > most_bytes:
        raise UserError(f"{name} holds more than {most_bytes:,} bytes unpacked, which is the limit")
    return data


def split_lines(text: str) -> list[str]:
    """At the line ends of Unix, Windows and old Macs. `str.splitlines` would also split at other characters."""
    return re.split("\r\n|\r|\n", text)


def numbered_lines(text: str) -> Lines:
    """Without blank ones and comments. Tabs stay, since one at either end may mark an empty cell."""
    for number, line in enumerate(split_lines(text), start=1):
        bare = line.strip()
        is_comment = bare.startswith("#") and not SPREADSHEET_ERROR.match(bare)
        if bare and not is_comment:
            yield number, line.strip(" ")
