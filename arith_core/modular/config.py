"""Settings and scales of the modular study."""

from typing import Any, ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.modular.samplers import LARGEST_Q, Sampler
from arith_core.modular.task import ModularTask
from arith_core.training import Config

# Narrow and deep, with a long cooldown: at equal cost that gave the most precise angles.
_LAPTOP: dict[str, Any] = {
    "n_layers": 5,
    "n_heads": 4,
    "d_model": 48,
    "d_mlp": 96,
    "steps": 4000,
    "batch_size": 128,
    "optimizer": "muon",
    "lr": 3e-3,
    "weight_decay": 0.05,
    "cooldown": 0.9,
}
_SCALES = {
    "smoke": _LAPTOP
    | {"n_layers": 2, "d_model": 32, "d_mlp": 64, "steps": 150, "batch_size": 64, "cooldown": 0.4}
    | {"n_terms": 3, "test_size": 500},
    "quick": _LAPTOP | {"n_layers": 3, "steps": 2000},
    "laptop": _LAPTOP,
    "paper": {
        "n_layers": 4,
        "n_heads": 4,
        "d_model": 256,
        "d_mlp": 1024,
        "steps": 400_000,
        "batch_size": 250,
        "train_size": 10_000_000,
        "optimizer": "adamw",
        "lr": 3e-5,
        "weight_decay": 0.1,
        "schedule": "cosine",
        "warmup": 0.0025,
        "n_checks": 200,
    },
}


class ModularConfig(Config):
    study: ClassVar = "modular"
    scales: ClassVar = _SCALES

    n_terms: int = Field(default=16, ge=1, le=4096)
    q: int = Field(default=257, ge=2, le=LARGEST_Q)
    sampler: Sampler = "inv_sqrt"
    filler: int = Field(default=0, ge=0)
    alpha: float = Field(default=1e-4, ge=0)  # weight of the loss's regulariser
    train_size: PositiveInt | None = None  # None: every example is fresh
    test_size: PositiveInt = 10_000
    vernier: bool = False  # the final evaluation also decodes exact sums and, where q allows, products

    @model_validator(mode="after")
    def _filler_is_a_residue(self) -> Self:
        if self.filler >= self.q:
            raise ValueError(f"filler={self.filler} is not a residue mod q={self.q}")
        return self

    def task(self) -> ModularTask:
        return ModularTask(self)
