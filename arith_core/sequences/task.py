"""Masked-term training on a corpus."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from arith_core.errors import UserError
from arith_core.sequences.corpus import Part, load_corpus
from arith_core.sequences.features import MaskedBatch, collate, draw_mask
from arith_core.sequences.model import IntSeqBERT
from arith_core.sequences.scoring import Tally
from arith_core.training.task import Evaluation, Task, group_by_length, random_stream

if TYPE_CHECKING:
    from arith_core.sequences.config import SequencesConfig

_VALIDATION_SIZE = 500


class SequencesTask(Task[IntSeqBERT, MaskedBatch]):
    def __init__(self, config: "SequencesConfig") -> None:
        self.config = config
        corpus = load_corpus(config.corpus)
        if corpus.fingerprint != config.fingerprint:
            raise UserError(
                f"this config is for the {config.corpus} corpus {config.fingerprint}, but the copy at hand is "
                f"{corpus.fingerprint}; leave out the fingerprint to train on that one"
            )
        for part in ("train", "validation", config.test_part):
            if not corpus.parts[part]:
                raise UserError(f"the corpus is too small: after the filter, its {part} part is empty")
        self.parts = corpus.parts
        self.names = list(corpus.parts["train"])
        self._order: tuple[int, NDArray[np.int64]] | None = None

    def build_model(self) -> IntSeqBERT:
        return IntSeqBERT(self.config.architecture(), self.config.moduli)

    def _name_at(self, position: int) -> str:
        """Training reads the sequences epoch after epoch, each in an order of its own."""
        epoch, index = divmod(position, len(self.names))
        if self._order is None or self._order[0] != epoch:
            self._order = epoch, random_stream("shuffle", self.config.seed, epoch).permutation(len(self.names))
        return self.names[int(self._order[1][index])]

    def batches(self, step: int) -> list[MaskedBatch]:
        config = self.config
        rng = random_stream("train", config.seed, step)
        first = step * config.batch_size
        sequences = [self.parts["train"][self._name_at(first + index)] for index in range(config.batch_size)]
        masks = [draw_mask(rng, len(terms), config.mask_rate) for terms in sequences]
        share = 1 / sum(int(mask.sum()) for mask in masks)
        return [
            collate([sequences[index] for index in group], [masks[index] for index in group], config.moduli, share)
            for group in group_by_length([len(terms) for terms in sequences], config.micro_batches)
        ]

    def loss(self, model: IntSeqBERT, batch: MaskedBatch) -> Tensor:
        return model.loss(model(batch), batch).sum() * batch.share

    def validate(self, model: IntSeqBERT) -> dict[str, float]:
        return self._tally(
            model, "validation", min(_VALIDATION_SIZE, self.config.test_size or _VALIDATION_SIZE)
        ).metrics()

    def evaluate(self, model: IntSeqBERT) -> Evaluation:
        return self._tally(model, self.config.test_part, self.config.test_size).evaluation()

    def _tally(self, model: IntSeqBERT, part: Part, size: int | None) -> Tally:
        """The same sequences and masks for every model."""
        rng, names = random_stream(part), list(self.parts[part])
        sequences = [self.parts[part][names[index]] for index in rng.permutation(len(names))[:size]]
        return Tally(model, sequences, [draw_mask(rng, len(terms), self.config.mask_rate) for terms in sequences])
