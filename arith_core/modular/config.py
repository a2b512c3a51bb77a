"""Settings and scales of the modular study."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from arith_core.modular.curriculum import CurriculumTask, Mix
from arith_core.modular.functions import Function
from arith_core.modular.merged import MergedTask
from arith_core.modular.samplers import LARGEST_Q, Sampler
from arith_core.modular.task import ModularTask
from arith_core.training import Config

_MOST_TOKENS = 2**20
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
TINY = {"d_model": 32, "d_mlp": 64, "batch_size": 64, "steps": 1500, "n_checks": 10}
_SMALL = TINY | {"n_layers": 4, "n_heads": 2, "lr": 1e-2}
SCALES: dict[str, dict[str, Any]] = {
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
    scales: ClassVar = SCALES

    n_terms: int = Field(default=16, ge=1, le=4096)
    q: int = Field(default=257, ge=2, le=LARGEST_Q)
    sampler: Sampler = "inv_sqrt"
    filler: int = Field(default=0, ge=0)
    alpha: float = Field(default=1e-4, ge=0)  # weight of the loss's regulariser
    train_size: PositiveInt | None = None  # None: every example is fresh
    test_size: PositiveInt = 10_000
    micro_batches: PositiveInt = 1  # above 1, each problem's fillers share a token: the same gradient, for less work

    function: Function = "sum"
    inner_power: int = Field(default=1, ge=1, le=100)  # j and k in (Σ a_i^j)² + a_1^k
    first_power: int = Field(default=1, ge=1, le=100)
    embedding: Literal["angular", "token"] = "angular"
    output: Literal["angular", "token"] = "angular"  # token: cross-entropy over the q answers

    curriculum: Mix | None = None  # what follows the easy problems; it takes the sampler's place
    switch_share: float | None = Field(default=None, gt=0, lt=1)
    switch_loss: PositiveFloat | None = None
    grow_from: PositiveInt | None = None  # N at the first step; it reaches n_terms halfway
    vernier: bool = False  # the final evaluation also decodes exact sums and, where q allows, products

    @model_validator(mode="before")
    @classmethod
    def _products_are_filled_with_one(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"filler": 1, **settings} if settings.get("function") == "product" else settings

    @model_validator(mode="after")
    def _inputs_fit(self) -> Self:
        if self.filler >= self.q:
            raise ValueError(f"filler={self.filler} is not a residue mod q={self.q}")
        if self.function == "product" and (self.filler == 0 or self.q == 2):
            raise ValueError("a product has non-zero factors, so it needs a filler of at least 1 and q of at least 3")
        if self.function != "asymmetric" and (self.inner_power, self.first_power) != (1, 1):
            raise ValueError("inner_power and first_power belong to function=asymmetric")
        if "token" in (self.embedding, self.output) and self.q > _MOST_TOKENS:
            raise ValueError(f"q={self.q} is too large for a token for each residue; the limit is 2^20")
        if self.vernier and (self.function, self.embedding, self.output) != ("sum", "angular", "angular"):
            raise ValueError("vernier decoding needs function=sum, with an angular embedding and output")
        return self

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        n_thresholds = (self.switch_share is not None) + (self.switch_loss is not None)
        if n_thresholds != (self.curriculum is not None):
            raise ValueError("a curriculum goes with exactly one of switch_share and switch_loss")
        if self.curriculum and (self.n_terms < 2 or self.sampler != "inv_sqrt" or self.grow_from):
            raise ValueError("a curriculum draws its own problems: it needs n_terms >= 2, and no sampler or grow_from")
        if (self.curriculum or self.grow_from) and self.function != "sum":
            raise ValueError("curriculum and grow_from need function=sum")
        if self.grow_from and (self.grow_from > self.n_terms or self.train_size):
            raise ValueError(f"grow_from must be at most n_terms={self.n_terms}, and needs fresh examples")
        if self.micro_batches > 1 and (self.function not in ("sum", "product") or self.curriculum or self.dropout):
            raise ValueError("micro_batches merges fillers: it needs a sum or a product, and no curriculum or dropout")
        return self

    @classmethod
    def small(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """As `at`, but for wide grids: at quick and laptop scale, a network and budget of a tenth of the cost."""
        return cls.at(scale, **{**(_SMALL if scale in ("quick", "laptop") else {}), **settings})

    def task(self) -> ModularTask:
        if self.micro_batches > 1:
            return MergedTask(self)
        return CurriculumTask(self) if self.curriculum else ModularTask(self)
