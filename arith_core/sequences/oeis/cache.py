"""The filtered corpus on disk. It can always be made again, so a file that does not read is simply replaced."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arith_core._files import atomic_path
from arith_core._locations import cache_dir

_FORMAT = 1


def cached(source: Path, stamps: object, build: Callable[[], Any]) -> Any:
    """What `build` gives, as JSON data. There is one file for each `source`, good while its `stamps` stay the same."""
    path = cache_dir() / f"corpus-{hashlib.sha256(bytes(source)).hexdigest()[:12]}.json"

    def header(body: bytes) -> bytes:
        return json.dumps(
            {"format": _FORMAT, "stamps": str(stamps), "sha256": hashlib.sha256(body).hexdigest()}
        ).encode()

    with contextlib.suppress(OSError):
        first_line, _, body = path.read_bytes().partition(b"\n")
        if first_line == header(body):
            return json.loads(body)
    content = build()
    body = json.dumps(content).encode()
    # A full or read-only disk only costs time.
    with contextlib.suppress(OSError), atomic_path(path) as temporary:
        temporary.write_bytes(header(body) + b"\n" + body)
    return content
