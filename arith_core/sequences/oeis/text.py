"""From a file, plain or gzipped, to its numbered lines."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from arith_core.errors import UserError

MOST_BYTES = 2**29  # unpacked; several times the whole OEIS
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # which is no comment
Lines = Iterator[tuple[int, str]]


def read_text(path: Path | None) -> str:
    """None is standard input."""
    name = path or "standard input"
    try:
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
            data = file.read(MOST_BYTES + 1)
        if data.startswith(b"\x1f\x8b") and len(data) <= MOST_BYTES:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{name} is a damaged or incomplete gzip file ({error})") from None
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        raise UserError(f"{name} holds more than {MOST_BYTES >> 20} MiB unpacked, which is the limit")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{name} is a spreadsheet or a zip archive; save it as CSV, or unpack it")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name} is damaged, or is not UTF-8 text: see line {line}") from None


def numbered_lines(text: str) -> Lines:
    """Without blank ones and comments. Tabs stay, since one at either end may mark an empty cell."""
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1):
        if (bare := line.strip()) and (not bare.startswith("#") or SPREADSHEET_ERROR.match(bare)):
            yield number, line.strip(" ")
