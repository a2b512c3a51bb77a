"""The version of stored files, and safetensors with a JSON header. No pickle is ever loaded."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from arith_core._files import atomic_path
from arith_core.errors import UserError

FORMAT_VERSION = 1


class NewerFormatError(UserError):
    """Unlike a damaged file, such a one is never to be replaced."""


class DamagedError(UserError):
    pass


def damaged(path: Path, cause: object) -> DamagedError:
    return DamagedError(f"{path} is damaged ({cause}); move it away to train this run again")


def check_header(header: Any, key: str, path: Path) -> None:
    """Refuse a file that is not of this run, or not of a format that this code knows."""
    version = header.get("format") if isinstance(header, dict) else None
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "it has no format version")
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{path} has format {version}, and this code reads up to {FORMAT_VERSION}; upgrade arith-core"
        )
    if header.get("key") != key:
        raise damaged(path, f"it belongs to run {header.get('key')}")


def write_tensors(path: Path, key: str, tensors: Mapping[str, Tensor], **notes: Any) -> None:
    # Cloned, since safetensors refuses tensors that share memory, as tied weights do.
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = json.dumps({"format": FORMAT_VERSION, "key": key, **notes, "checksum": _checksum(plain)})
    data = save(plain, {"arith_core": header})
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


def read_tensors(path: Path, key: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with _opened(path, key) as (file, header):
        names = file.keys()
        tensors = {name: file.get_tensor(name).clone() for name in names}
    # The first release's files have no checksum.
    if "checksum" in header and header["checksum"] != _checksum(tensors):
        raise damaged(path, "its checksum is wrong")
    return tensors, header


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        as_bytes = tensors[name].flatten().view(torch.uint8).numpy()
        checksum = zlib.crc32(as_bytes.data, checksum)
    return checksum


def read_header(path: Path, key: str) -> dict[str, Any]:
    with _opened(path, key) as (_, header):
        return header


@contextmanager
def _opened(path: Path, key: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, framework="pt") as file:
            header = json.loads((file.metadata() or {}).get("arith_core", "null"))
            check_header(header, key, path)
            yield file, header
    except (SafetensorError, json.JSONDecodeError) as error:
        raise damaged(path, error) from None
