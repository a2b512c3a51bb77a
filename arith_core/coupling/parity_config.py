"""Settings and scales for parity."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from arith_core.coupling.base import PAPER, ScratchpadConfig
from arith_core.coupling.parity import Parity

_LAPTOP: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 2,
    "d_model": 128,
    "d_mlp": 64,
    "steps": 1000,
    "batch_size": 48,
    "micro_batches": 2,
    "optimizer": "muon",
    "lr": 2e-3,
    "beta2": 0.95,
    "cooldown": 0.6,
    "label_smoothing": 0.1,
    "n_checks": 5,
    "max_bits": 20,
    "test_bits": 100,
    "cell_size": 50,
}
_SCALES = {
    "smoke": _LAPTOP
    | {"n_layers": 1, "d_model": 32, "steps": 200, "batch_size": 16, "micro_batches": 1, "lr": 1e-2, "n_checks": 4}
    | {"max_bits": 4, "test_bits": 8, "cell_size": 20, "test_size": 20},
    "quick": _LAPTOP | {"steps": 600, "cell_size": 40, "test_size": 300},
    "laptop": _LAPTOP,
    "paper": PAPER
    | {"d_model": 512, "batch_size": 20, "train_size": 10_000, "lr": 3e-5, "max_id": 101}
    | {"max_bits": 20, "test_bits": 100},
}


class ParityConfig(ScratchpadConfig):
    study: ClassVar = "parity"
    scales: ClassVar = _SCALES

    max_bits: int = Field(ge=1, le=10_000)  # in training
    test_bits: int = Field(ge=1, le=10_000)

    @property
    def problem(self) -> Parity:
        return Parity(self.scratchpad)

    @property
    def box(self) -> tuple[int]:
        return (self.max_bits,)

    @property
    def far_corner(self) -> tuple[int]:
        return (self.test_bits,)

    @property
    def axes(self) -> dict[str, list[int]]:
        """About twenty lengths, with both corners among them."""
        stride = max(1, self.test_bits // 20)
        return {"bits": sorted({*range(stride, self.test_bits, stride), self.max_bits, self.test_bits})}

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.test_bits < self.max_bits:
            raise ValueError(f"test_bits={self.test_bits} must be at least max_bits={self.max_bits}")
        return self
