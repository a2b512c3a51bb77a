"""The speeds that `arith check` has measured, kept for the estimates of a dry run."""

import json
from contextlib import suppress
from pathlib import Path

import torch

from arith_core._files import write_text
from arith_core._locations import cache_dir
from arith_core.training.device import hardware_name

_FORMAT = 1


def _path() -> Path:
    return cache_dir() / f"speeds-{_FORMAT}.json"


def _kept() -> dict[str, float]:
    """It is only a cache: a file that does not read counts as empty."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: float(speed) for name, speed in json.loads(_path().read_bytes()).items()}
    return {}


def _name(device: torch.device, study: str, precision: str) -> str:
    return f"{hardware_name(device)}, {study}, {precision}"


def keep_speed(device: torch.device, study: str, precision: str, flops_per_second: float) -> None:
    with suppress(OSError):
        write_text(_path(), json.dumps(_kept() | {_name(device, study, precision): flops_per_second}, indent=1))


def kept_speed(device: torch.device, study: str, precision: str) -> float | None:
    """FLOPs a second."""
    return _kept().get(_name(device, study, precision))
