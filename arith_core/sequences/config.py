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
    "smoke": _LAPTOP,
    "quick": _LAPTOP,
    "laptop": _LAPTOP,
    "paper": {},
}


class SequencesConfig(Config):
    study: ClassVar = "sequences"
    scales: ClassVar = _SCALES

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
