"""The public `SequencesConfig`: the paper's study, five options for the network, and two more ways to score it."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator
from torch import nn

from arith_core.sequences.answers import LastTerms
from arith_core.sequences.extended.model import Extended
from arith_core.sequences.extended.opinions import robust_answers
from arith_core.sequences.extended.rebuilt import answers_from_rebuilt_tokens
from arith_core.sequences.features import Masked
from arith_core.sequences.model import Encoder
from arith_core.sequences.oeis.corpus import Corpus
from arith_core.sequences.own.corpus import corpus_from_file, is_file_name
from arith_core.sequences.study import LAPTOP, PublishedConfig
from arith_core.sequences.task import SequencesTask
from arith_core.training import Evaluation

_PARTS = {"relative", "trained_sigma", "differences", "pointers"}
_SHORTEST_CUT, _SHOWN_BEFORE = 4, 5
# The network that `arith next` uses is trained in two stages. The weights of both are shipped.
_SHIPPED = (
    LAPTOP
    | dict.fromkeys(_PARTS, True)
    | {"next_share": 0.5, "n_layers": 5, "n_heads": 5, "d_model": 160, "d_mlp": 480, "precision": "bf16"}
    | {"steps": 7500, "batch_size": 64, "micro_batches": 4, "lr": 3e-3, "weight_decay": 0.03}
    | {"warmup": 0.01, "cooldown": 0.6, "n_checks": 40, "test_size": None, "next_size": 10_000}
)
_FIRST_STAGE = "sequences-7c9244be9b61"  # on the recorded corpus
_SHIPPED_FULL = (
    _SHIPPED
    | {"start_from": _FIRST_STAGE, "review": True, "review_lr": 5e-3, "precision": "fp32"}
    | {"steps": 1500, "batch_size": 96, "micro_batches": 6, "lr": 5e-4, "warmup": 0.02, "cooldown": 1.0, "n_checks": 15}
)


class SequencesConfig(PublishedConfig):
    """The settings of IntSeqBERT. docs/settings.md explains each."""

    scales: ClassVar = {**PublishedConfig.scales, "shipped": _SHIPPED, "shipped_full": _SHIPPED_FULL}
    _neutral_parts: ClassVar = ("review_head.",)

    relative: bool = False  # RoPE, and μ as an offset from the neighbours
    trained_sigma: bool = False
    differences: bool = False
    pointers: bool = False
    next_share: float = Field(default=0.0, ge=0, le=1)  # of the training sequences: cut, and the last term masked
    review: bool = False  # a second look at the integers that the pointers name
    review_lr: PositiveFloat | None = None  # None: `lr`

    @property
    def extended(self) -> bool:
        return any(getattr(self, part) for part in _PARTS)

    @model_validator(mode="after")
    def _extensions_fit(self) -> Self:
        if self.variant != "dual" and self.extended:
            raise ValueError(f"variant={self.variant} is a baseline: it takes no extension and no input_moduli")
        if self.review and not self.pointers:
            raise ValueError("review=true looks again at what the pointers name, so it needs pointers=true")
        if self.review_lr and not self.review:
            raise ValueError("review_lr is the rate of the review, so it needs review=true")
        if self.relative:
            self._check_rotary()
        return self

    @classmethod
    def _corpus_named(cls, name: Any) -> Corpus:
        return corpus_from_file(name) if is_file_name(name) else super()._corpus_named(name)

    def build_model(self) -> Encoder:
        if not self.extended:
            return super().build_model()
        parts = self.model_dump(include={*_PARTS, "review", "input_norm", "gentle_film"})
        return Extended(self.architecture(), self.moduli, self.seen_moduli, **parts)

    def own_rates(self, model: nn.Module) -> list[tuple[nn.Module, float]]:
        return [(model.get_submodule("review_head"), self.review_lr)] if self.review_lr else []

    def task(self) -> SequencesTask:
        return ExtendedTask(self)


class ExtendedTask(SequencesTask):
    config: SequencesConfig
    replayable = True

    def training_examples(self, rng: np.random.Generator, step: int) -> Masked:
        masked = super().training_examples(rng, step)
        if not self.config.next_share:
            return masked
        sequences, masks = list(masked.sequences), list(masked.masks)
        for index in np.flatnonzero(rng.random(len(masks)) < self.config.next_share):
            masks[index] = _ending_in_a_question(rng, masks[index])
            sequences[index] = sequences[index][: len(masks[index])]
        return Masked(sequences, masks)

    def audit(self) -> list[str]:
        notes = super().audit()
        # Every copy of the OEIS is split in the same way, but another corpus may hold its training sequences.
        if self.config.start_from == _FIRST_STAGE and self.config.corpus != "oeis":
            notes.append("the first weights were trained on the OEIS, and may have seen these test sequences")
        return notes

    def score_last_terms(self, last: LastTerms) -> Evaluation:
        metrics, details = super().score_last_terms(last)
        other_ways = {"robust": robust_answers}
        # Only with the author's own loss is the vanilla model the one that the question is about.
        if self.config.variant == "vanilla" and self.config.head_weight != 1:
            other_ways["rebuilt"] = answers_from_rebuilt_tokens
        for label, answers in other_ways.items():
            outcomes = last.outcomes(label, answers)
            metrics |= {f"{label}_{name}": score for name, score in last.scores(outcomes).items()}
            details["next_by_bucket"][label] = last.by_bucket(outcomes)
        return Evaluation(metrics, details)


def _ending_in_a_question(rng: np.random.Generator, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Cut the mask, mostly near its end. The last term is hidden, and the few before it are shown."""
    n_dropped = int(rng.random() ** 3 * (len(mask) - _SHORTEST_CUT + 1))
    cut = mask[: len(mask) - n_dropped].copy()
    cut[-_SHOWN_BEFORE - 1 :] = False
    cut[-1] = True
    return cut
