"""Settings and scales of the sequences study."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt

from arith_core.sequences.corpus import load_corpus
from arith_core.sequences.task import SequencesTask
from arith_core.training import Config

_LAPTOP: dict[str, Any] = {
    "n_layers": 3,
    "n_heads": 4,
    "d_model": 128,
    "d_mlp": 256,
    "steps": 4000,
    "batch_size": 48,
    "micro_batches": 4,
    "optimizer": "muon",
    "lr": 3e-3,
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
        "test_size": 60,
    },
    "quick": _LAPTOP
    | {"n_layers": 2, "d_model": 96, "d_mlp": 192, "steps": 700, "batch_size": 32, "n_checks": 10, "test_size": 3000},
    "laptop": _LAPTOP,
    # The paper's Large model. The steps are 200 epochs of 175,404 sequences.
    "paper": {
        "n_layers": 12,
        "n_heads": 12,
        "d_model": 768,
        "d_mlp": 3072,
        "dropout": 0.2,
        "steps": 548_000,
        "batch_size": 64,
        "optimizer": "adamw",
        "lr": 5e-5,
        "beta2": 0.999,
        "weight_decay": 0.01,
        "schedule": "one_cycle",
        "warmup": 0.1,
        "n_checks": 200,
    },
}


class SequencesConfig(Config):
    study: ClassVar = "sequences"
    scales: ClassVar = _SCALES
    # The copy of the OEIS behind the recorded runs: with these settings they load without any data.
    RECORDED_CORPUS: ClassVar[dict[str, str]] = {"corpus": "oeis", "fingerprint": "51ff5afb368b"}

    corpus: Literal["oeis", "synthetic"]
    fingerprint: str = Field(pattern="^[0-9a-f]{12}$")
    max_modulus: int = Field(default=101, ge=4, le=1000)
    mask_rate: float = Field(default=0.15, gt=0, lt=1)
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    test_part: Literal["validation", "test"] = "validation"
    test_size: PositiveInt | None = None  # sequences; None: the whole part

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """Without a `fingerprint`, the config is for the corpus at hand (see `load_corpus`)."""
        if "fingerprint" not in settings:
            # The other settings are checked first, because reading the corpus takes seconds.
            super().at(scale, **{**settings, "corpus": "synthetic", "fingerprint": "0" * 12})
            corpus = load_corpus(str(settings.get("corpus", "auto")))
            settings |= {"corpus": corpus.label, "fingerprint": corpus.fingerprint}
        return super().at(scale, **settings)

    @property
    def moduli(self) -> range:
        return range(2, self.max_modulus + 1)

    def task(self) -> SequencesTask:
        return SequencesTask(self)
