"""The settings of any study that reads a corpus."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt

from arith_core.sequences.oeis.at_hand import load_corpus
from arith_core.training import Config

_ANY_CORPUS = {"corpus": "synthetic", "fingerprint": "0" * 12}


class CorpusConfig(Config):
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
            super().at(scale, **settings | _ANY_CORPUS)
            corpus = load_corpus(str(settings.get("corpus", "auto")))
            settings |= {"corpus": corpus.label, "fingerprint": corpus.fingerprint}
        return super().at(scale, **settings)

    @classmethod
    def _filled_in(cls) -> dict[str, Any]:
        return {}
