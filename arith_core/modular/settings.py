"""The settings of the modular study. `study` gives them their scales, and picks the task."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from arith_core._plugins import Plugin
from arith_core.modular.samplers import LARGEST_Q, Sampler
from arith_core.nn import Architecture
from arith_core.training import Config
from arith_core.training.config import Workload

Function = Literal["sum", "product", "scalar_product", "asymmetric"]
Mix = Literal["hard", "both"]
_MOST_TOKENS = 2**20


class NetworkSettings(Config):
    """Where the authors' network differs from a stock transformer. `paper` scale makes their choices."""

    block_biases: bool = True
    final_norm: bool = True
    small_start: bool = False  # first weights from N(0, 0.02), so that the first outputs lie near the origin

    def architecture(self, **choices: Any) -> Architecture:
        own = {"bias": self.block_biases, "norm_bias": self.block_biases, "final_norm": self.final_norm}
        return super().architecture(**own | choices)


class ModularSettings(NetworkSettings):
    test_settings: ClassVar = frozenset({"test_size", "n_terms", "q", "vernier", "vernier_base"})

    n_terms: int = Field(default=16, ge=1, le=4096)
    q: int = Field(default=257, ge=2, le=LARGEST_Q)
    sampler: Sampler | Plugin = "inv_sqrt"
    filler: int = Field(default=0, ge=0)
    alpha: float = Field(default=1e-4, ge=0)  # weight of the loss's regulariser
    train_size: PositiveInt | None = None  # None: every example is fresh
    test_size: PositiveInt = 10_000
    micro_batches: PositiveInt = 1  # above 1, each problem's fillers share a token: the same gradient, for less work

    function: Function | Plugin = "sum"
    loss: Plugin | None = None  # None: the paper's, or cross-entropy for a token output
    inner_power: int = Field(default=1, ge=1, le=100)  # j and k in (Σ a_i^j)² + a_1^k
    first_power: int = Field(default=1, ge=1, le=100)
    embedding: Literal["angular", "token"] = "angular"
    output: Literal["angular", "token"] = "angular"  # token: cross-entropy over the q answers
    pool_token_output: bool = True  # False: a token output reads all positions side by side, as the authors' does

    curriculum: Mix | None = None  # what follows the easy problems; it takes the sampler's place
    switch_share: float | None = Field(default=None, gt=0, lt=1)
    switch_loss: PositiveFloat | None = None
    stage_counts: Literal["uni", "inv_sqrt"] = "uni"  # the sampler whose problems the stages divide between them

    @property
    def n_inputs(self) -> int:
        return self.n_terms * (2 if self.function == "scalar_product" else 1)

    @property
    def is_symmetric(self) -> bool:
        return self.function in ("sum", "product")

    @property
    def pools(self) -> bool:
        return self.output == "angular" or self.pool_token_output

    def workload(self) -> Workload:
        return Workload.of_equal_problems(self.n_inputs, self.test_size)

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
        return self

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        n_thresholds = (self.switch_share is not None) + (self.switch_loss is not None)
        if n_thresholds != (self.curriculum is not None):
            raise ValueError("a curriculum goes with exactly one of switch_share and switch_loss")
        if self.curriculum and (self.n_terms < 2 or self.sampler != "inv_sqrt"):
            raise ValueError("a curriculum draws its own problems: it needs n_terms >= 2, and no sampler or grow_from")
        if self.curriculum and self.function != "sum":
            raise ValueError("curriculum and grow_from need function=sum")
        if self.micro_batches > 1 and (not self.is_symmetric or self.curriculum or self.dropout or not self.pools):
            raise ValueError(
                "micro_batches merges fillers: it needs a pooled sum or product, and no curriculum or dropout"
            )
        return self
