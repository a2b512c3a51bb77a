"""The paths by which a CPU can compute a step. A path changes a run's speed and its rounding, and nothing else."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import CDLL
from functools import partial
from typing import Any

import torch
from torch import nn

from arith_core.fast import PathName
from arith_core.fast.classifiers import LogSoftmaxEach
from arith_core.fast.compiler import kernels
from arith_core.fast.products import Products, linear
from arith_core.fast.sublayer import FusedBlock
from arith_core.nn import Transformer
from arith_core.nn.block import Block

_LARGE_BLOCK = 31 << 20  # bytes; glibc's threshold rises to 32 MiB at most
_LEAST_WEIGHTS = 4096  # in a smaller linear layer, calling the kernel costs more than it saves


def is_compiled(path: PathName) -> bool:
    return path.startswith("compiled")


def is_bf16(path: PathName) -> bool:
    return path.endswith("bf16")


def without_rounding(path: PathName) -> PathName:
    return "compiled-fp32" if is_compiled(path) else "fp32"


def is_available(path: PathName) -> bool:
    """Asking about a compiled path builds its kernels, unless they are kept."""
    return not is_compiled(path) or (kernels(False) is not None and kernels(is_bf16(path)) is not None)


class Path:
    """Within `taken()`, some methods of the model's parts and of the optimizers are replaced.

    Outside it the model is the plain one, so that validation, scoring and the certificate never meet a trick.
    """

    def __init__(self, name: PathName, model: nn.Module, optimizers: Iterable[torch.optim.Optimizer] = ()) -> None:
        _keep_freed_memory()
        self._replacements = [
            (part, attribute, value)
            for part in (*model.modules(), *optimizers)
            for attribute, value in _replacements(name, part).items()
            if attribute not in vars(part)  # what the user has replaced stays theirs
        ]

    @contextmanager
    def taken(self) -> Iterator[None]:
        for part, attribute, value in self._replacements:
            vars(part)[attribute] = value
        try:
            yield
        finally:
            for part, attribute, _ in self._replacements:
                del vars(part)[attribute]


def _keep_freed_memory() -> None:
    """glibc hands freed memory back to the system, and each step would fault it in again.

    Once it has freed one large block it keeps twice as much: see "dynamic mmap threshold" in `man mallopt`.
    """
    torch.empty(_LARGE_BLOCK, dtype=torch.uint8, device="cpu")


def _replacements(path: PathName, part: object) -> dict[str, Any]:
    if isinstance(part, Transformer):
        return {"_precision": lambda device: torch.autocast(device.type, torch.bfloat16, enabled=path == "bf16")}
    if not is_compiled(path):
        return {}
    # Only the blocks and Muon round to bf16, as under autocast. Embeddings and heads are where precision counts.
    rounding, exact = _built(is_bf16(path)), _built(False)
    if type(part) is Block and FusedBlock.covers(part):
        fused = FusedBlock(rounding, part)
        return {"add_attention": fused.add_attention, "add_mlp": fused.add_mlp}
    if type(part) is nn.Linear and part.weight.numel() >= _LEAST_WEIGHTS:
        return {"forward": partial(linear, exact, part)}
    if type(part) is LogSoftmaxEach:
        return {"forward": partial(part.compiled, exact)}
    if getattr(part, "products", None) is torch:
        return {"products": Products(rounding if getattr(part, "bears_rounding", False) else exact)}
    return {}


def _built(bf16: bool) -> CDLL:
    library = kernels(bf16)
    assert library is not None, "ask is_available first"
    return library
