"""Settings and scales of the ranker."""

from functools import cache
from typing import Any, ClassVar, cast

from pydantic import Field, PositiveInt

from arith_core.errors import UserError
from arith_core.sequences.config import CorpusConfig, SequencesConfig
from arith_core.sequences.model import Encoder
from arith_core.sequences.ranking.model import Ranker
from arith_core.sequences.ranking.task import RankerTask
from arith_core.training.store import load_shipped, shipped_config

_LAPTOP: dict[str, Any] = {
    "n_layers": 1,
    "n_heads": 2,
    "d_model": 32,
    "d_mlp": 64,
    "steps": 2000,
    "batch_size": 128,
    "optimizer": "adamw",
    "lr": 4e-3,
    "weight_decay": 0.1,
    "n_checks": 10,
    "train_size": 8000,
    "test_size": 10_000,
    "test_part": "test",
}
_SCALES = {
    "smoke": _LAPTOP | {"steps": 100, "batch_size": 32, "n_checks": 2, "train_size": 60, "test_size": 40},
    "quick": _LAPTOP | {"steps": 600, "train_size": 1500, "test_size": 1500},
    "laptop": _LAPTOP,
    "paper": _LAPTOP | {"steps": 5000, "train_size": 16_000, "test_size": None},
}


@cache
def shipped_network() -> Encoder:
    """The extended IntSeqBERT behind `next_terms`."""
    return cast(Encoder, load_shipped("sequences", SequencesConfig))


class RankerConfig(CorpusConfig):
    study: ClassVar = "ranker"
    scales: ClassVar = _SCALES

    network: str  # the key of the shipped network, so that a new one makes new runs
    train_size: PositiveInt = Field(ge=20)  # validation sequences

    @classmethod
    def _filled_in(cls) -> dict[str, Any]:
        return {"network": shipped_config("sequences", SequencesConfig).key}

    def load_network(self) -> Encoder:
        if self.network != (shipped := self._filled_in()["network"]):
            raise UserError(f"this config is for the network {self.network}, but the shipped one is {shipped}")
        return shipped_network()

    def build_model(self) -> Ranker:
        return Ranker(self.architecture())

    def task(self) -> RankerTask:
        return RankerTask(self)
