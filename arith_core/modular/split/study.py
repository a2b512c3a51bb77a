"""One more setting, `train_fraction`, and a scale at which generalization comes late."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from arith_core.modular.growth.study import GrowingConfig
from arith_core.modular.split.task import SplitTask
from arith_core.modular.task import ModularTask

_MOST_PROBLEMS = 2**21
# As Power et al. (2022) have it: tokens, AdamW at a constant rate, and strong weight decay.
_GROKKING: dict[str, Any] = {
    "n_terms": 2,
    "q": 97,
    "sampler": "default",
    "train_fraction": 0.4,
    "embedding": "token",
    "output": "token",
    "n_layers": 1,
    "n_heads": 4,
    "d_model": 64,
    "d_mlp": 256,
    "steps": 2500,
    "batch_size": 512,
    "optimizer": "adamw",
    "lr": 3e-3,
    "weight_decay": 1.0,
    "warmup": 0.002,
    "cooldown": 0.0,
    "n_checks": 50,
    "score_training": True,
}


class SplitConfig(GrowingConfig):
    scales: ClassVar = {**GrowingConfig.scales, "grokking": _GROKKING}

    train_fraction: float | None = Field(default=None, gt=0, lt=1)  # of all problems; the others are held out

    @model_validator(mode="after")
    def _split_fits(self) -> Self:
        if self.train_fraction is None:
            return self
        if self.q**self.n_inputs > _MOST_PROBLEMS:
            raise ValueError(f"train_fraction lists all q^N problems, so there may be at most {_MOST_PROBLEMS:,}")
        if self.train_size or self.curriculum or self.grow_from or self.micro_batches > 1 or callable(self.sampler):
            raise ValueError(
                "train_fraction takes no train_size, curriculum, grow_from, micro_batches or sampler of your own"
            )
        return self

    def task(self) -> ModularTask:
        return super().task() if self.train_fraction is None else SplitTask(self, self.train_fraction)
