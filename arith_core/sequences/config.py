"""Settings and scales of the sequences study."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from arith_core.sequences.corpus import load_corpus
from arith_core.sequences.extended import Extended
from arith_core.sequences.model import Encoder, IntSeqBERT, Vanilla
from arith_core.sequences.primes import is_prime
from arith_core.sequences.task import SequencesTask
from arith_core.training import Config

_LAPTOP: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 4,
    "d_model": 96,
    "d_mlp": 192,
    "steps": 1000,
    "batch_size": 32,
    "micro_batches": 3,
    "optimizer": "muon",
    "lr": 5e-3,
    "n_checks": 5,
    "test_part": "test",
    "test_size": 5000,
    "next_size": 3000,
}
# The steps are 200 epochs of 175,404 sequences.
_PAPER: dict[str, Any] = {
    "dropout": 0.2,
    "steps": 548_000,
    "batch_size": 64,
    "micro_batches": 8,
    "optimizer": "adamw",
    "lr": 5e-5,
    "beta2": 0.999,
    "weight_decay": 0.01,
    "schedule": "one_cycle",
    "warmup": 0.1,
    "n_checks": 200,
    "test_part": "test",
    "next_size": 10_000,
}
_SCALES = {
    "smoke": _LAPTOP
    | {
        "n_layers": 1,
        "d_model": 32,
        "d_mlp": 64,
        "steps": 200,
        "batch_size": 8,
        "micro_batches": 1,
        "lr": 1e-2,
        "n_checks": 4,
        "test_part": "validation",
        "test_size": 60,
        "next_size": 20,
    },
    "quick": _LAPTOP | {"steps": 700, "test_part": "validation", "test_size": 3000, "next_size": 500},
    "laptop": _LAPTOP,
    # The network that `arith next` uses.
    "shipped": _LAPTOP
    | {"relative": True, "trained_sigma": True, "differences": True, "pointers": True, "next_share": 0.5}
    | {"n_layers": 5, "n_heads": 5, "d_model": 160, "d_mlp": 480, "precision": "bf16"}
    | {"steps": 7500, "batch_size": 64, "micro_batches": 4, "lr": 3e-3, "weight_decay": 0.03}
    | {"warmup": 0.01, "cooldown": 0.6, "n_checks": 40, "test_size": None, "next_size": 10_000},
    "paper_small": _PAPER | {"n_layers": 6, "n_heads": 4, "d_model": 256, "d_mlp": 1024},
    "paper_middle": _PAPER | {"n_layers": 8, "n_heads": 8, "d_model": 512, "d_mlp": 2048},
    "paper": _PAPER | {"n_layers": 12, "n_heads": 12, "d_model": 768, "d_mlp": 3072},  # Large
}


class CorpusConfig(Config):
    """The settings of a study that reads a corpus."""

    # The copy of the OEIS behind the recorded runs: with these settings they load without any data.
    RECORDED_CORPUS: ClassVar[dict[str, str]] = {"corpus": "oeis", "fingerprint": "51ff5afb368b"}

    corpus: Literal["oeis", "synthetic"]
    fingerprint: str = Field(pattern="^[0-9a-f]{12}$")
    test_part: Literal["validation", "test"] = "validation"
    test_size: PositiveInt | None = None  # sequences; None: the whole part

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """Without a `fingerprint`, the config is for the corpus at hand (see `load_corpus`)."""
        settings = cls._filled_in() | settings
        if "fingerprint" not in settings:
            # The other settings are checked first, because reading the corpus takes seconds.
            super().at(scale, **{**settings, "corpus": "synthetic", "fingerprint": "0" * 12})
            corpus = load_corpus(str(settings.get("corpus", "auto")))
            settings |= {"corpus": corpus.label, "fingerprint": corpus.fingerprint}
        return super().at(scale, **settings)

    @classmethod
    def _filled_in(cls) -> dict[str, Any]:
        return {}


class SequencesConfig(CorpusConfig):
    study: ClassVar = "sequences"
    scales: ClassVar = _SCALES

    max_modulus: int = Field(default=101, ge=4, le=1000)
    modulus_set: tuple[Annotated[int, Field(ge=2, le=10_000)], ...] | None = Field(default=None, min_length=3)
    variant: Literal["dual", "vanilla", "magnitude"] = "dual"
    input_moduli: Literal["all", "primes", "composites"] = "all"  # the heads always have them all
    # Past the paper.
    relative: bool = False  # RoPE, and μ as an offset from the neighbours
    trained_sigma: bool = False
    differences: bool = False
    pointers: bool = False
    next_share: float = Field(default=0.0, ge=0, le=1)  # of the training sequences: cut, and the last term masked
    mask_rate: float = Field(default=0.15, gt=0, lt=1)
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    next_size: int = Field(default=0, ge=0)  # sequences on which the solvers predict the last term

    @field_validator("modulus_set", mode="before")
    @classmethod
    def _as_tuple(cls, moduli: object) -> object:
        return tuple(moduli) if isinstance(moduli, list | range) else moduli

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.modulus_set and list(self.modulus_set) != sorted(set(self.modulus_set)):
            raise ValueError("modulus_set must be in rising order, with no modulus twice")
        if self.variant != "dual" and (self.extended or self.input_moduli != "all"):
            raise ValueError(f"variant={self.variant} is a baseline: it takes no extension and no input_moduli")
        if not self.seen_moduli:
            raise ValueError(f"input_moduli={self.input_moduli} leaves none of the moduli")
        if self.relative:
            self._check_rotary()
        return self

    @property
    def moduli(self) -> Sequence[int]:
        return self.modulus_set or range(2, self.max_modulus + 1)

    @property
    def seen_moduli(self) -> list[int]:
        """Those of the modulo stream."""
        wanted = self.input_moduli
        return [m for m in self.moduli if wanted == "all" or is_prime(m) == (wanted == "primes")]

    @property
    def extended(self) -> bool:
        return self.relative or self.trained_sigma or self.differences or self.pointers

    def build_model(self) -> Encoder:
        arch = self.architecture()
        if self.variant == "vanilla":
            return Vanilla(arch, self.moduli)
        if self.extended:
            parts = self.model_dump(include={"relative", "trained_sigma", "differences", "pointers"})
            return Extended(arch, self.moduli, self.seen_moduli, **parts)
        return IntSeqBERT(arch, self.moduli, self.seen_moduli if self.variant == "dual" else [])

    def task(self) -> SequencesTask:
        return SequencesTask(self)
