"""The settings of IntSeqBERT and its baselines. `study` gives them their scales."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from arith_core._primes import is_prime
from arith_core.nn import Architecture
from arith_core.sequences.model import Encoder, IntSeqBERT, NormedSinusoidal, Vanilla
from arith_core.sequences.oeis.config import CorpusConfig
from arith_core.sequences.oeis.corpus import MAX_TERMS
from arith_core.training.config import Workload


class SequencesSettings(CorpusConfig):
    max_modulus: int = Field(default=101, ge=4, le=1000)
    modulus_set: tuple[Annotated[int, Field(ge=2, le=10_000)], ...] | None = Field(default=None, min_length=3)
    variant: Literal["dual", "vanilla", "magnitude"] = "dual"
    input_moduli: Literal["all", "primes", "composites"] = "all"  # the heads always have them all
    mask_rate: float = Field(default=0.15, gt=0, lt=1)
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    next_size: int = Field(default=0, ge=0)  # sequences on which the solvers predict the last term

    # Where the author's code differs from a stock transformer. The `paper` scales make its choices.
    activation: Literal["gelu", "relu"] = "gelu"
    final_norm: bool = True
    input_norm: bool = False  # LayerNorm and dropout follow the embedding and its positions
    gentle_film: bool = False  # FiLM starts as the identity, and both streams have dropout before it
    head_weight: PositiveFloat = 1.0  # vanilla: of the three heads' loss, beside that of its tokens
    outward_window: bool = False  # the solver rounds μ ± 3σ outward

    @field_validator("modulus_set", mode="before")
    @classmethod
    def _as_tuple(cls, moduli: object) -> object:
        return tuple(moduli) if isinstance(moduli, list | range) else moduli

    @model_validator(mode="after")
    def _moduli_fit(self) -> Self:
        if self.modulus_set and list(self.modulus_set) != sorted(set(self.modulus_set)):
            raise ValueError("modulus_set must be in rising order, with no modulus twice")
        if self.variant != "dual" and self.input_moduli != "all":
            raise ValueError(f"variant={self.variant} is a baseline: it takes no extension and no input_moduli")
        if not self.seen_moduli:
            raise ValueError(f"input_moduli={self.input_moduli} leaves none of the moduli")
        return self

    @property
    def moduli(self) -> Sequence[int]:
        return self.modulus_set or range(2, self.max_modulus + 1)

    @property
    def seen_moduli(self) -> list[int]:
        """Those of the modulo stream."""
        if self.input_moduli == "all":
            return list(self.moduli)
        return [modulus for modulus in self.moduli if is_prime(modulus) == (self.input_moduli == "primes")]

    def workload(self) -> Workload:
        return Workload(MAX_TERMS // 4, MAX_TERMS)  # most sequences are far shorter than the longest

    def architecture(self, **choices: Any) -> Architecture:
        return super().architecture(**{"activation": self.activation, "final_norm": self.final_norm} | choices)

    def build_model(self) -> Encoder:
        arch = self.architecture()
        positions = NormedSinusoidal(arch) if self.input_norm else None
        if self.variant == "vanilla":
            return Vanilla(arch, self.moduli, positions, self.head_weight)
        seen_moduli = self.seen_moduli if self.variant == "dual" else []
        return IntSeqBERT(arch, self.moduli, seen_moduli, positions, self.gentle_film)
