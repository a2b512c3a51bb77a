"""Masked-term training on a corpus."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from arith_core.sequences.answers import score_last_terms
from arith_core.sequences.controls import control_cross_entropies
from arith_core.sequences.corpus import Part, sample, the_corpus
from arith_core.sequences.features import Masked, MaskedBatch, collate, draw_mask
from arith_core.sequences.model import Encoder
from arith_core.sequences.scoring import Tally, spectrum_details
from arith_core.training import Evaluation, Task, random_stream
from arith_core.training.batches import group_by_length, rows_of_piece

if TYPE_CHECKING:
    from arith_core.sequences.config import SequencesConfig

_VALIDATION_SIZE, _CONTROL_SIZE = 500, 5000
_SHORTEST_CUT, _SHOWN_BEFORE = 4, 5


def _ending_in_a_question(rng: np.random.Generator, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Cut the mask, mostly near its end. The last term is hidden, and the few before it are shown."""
    cut = mask[: len(mask) - int(rng.random() ** 3 * (len(mask) - _SHORTEST_CUT + 1))].copy()
    cut[-_SHOWN_BEFORE - 1 :] = False
    cut[-1] = True
    return cut


class SequencesTask(Task[Encoder, MaskedBatch]):
    def __init__(self, config: "SequencesConfig") -> None:
        self.config = config
        corpus = the_corpus(config.corpus, config.fingerprint, config.test_part)
        self.parts = corpus.parts
        self.names = list(corpus.parts["train"])
        self._order: tuple[int, NDArray[np.int64]] | None = None

    def build_model(self) -> Encoder:
        return self.config.build_model()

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
        if config.next_share:
            for index in np.flatnonzero(rng.random(len(masks)) < config.next_share):
                masks[index] = _ending_in_a_question(rng, masks[index])
                sequences[index] = sequences[index][: len(masks[index])]
        share = 1 / sum(int(mask.sum()) for mask in masks)
        return [
            collate([sequences[index] for index in group], [masks[index] for index in group], config.moduli, share)
            for group in group_by_length([len(terms) for terms in sequences], config.micro_batches)
        ]

    def loss(self, model: Encoder, batch: MaskedBatch) -> Tensor:
        return model.loss(batch).sum() * batch.share

    def piece(self, batch: MaskedBatch, index: int, count: int) -> tuple[MaskedBatch, float]:
        rows, weight = rows_of_piece(len(batch.real), index, count)
        *per_term, _, share = batch
        magnitude, sign, residues, value, real, masked = (tensor[rows] for tensor in per_term)
        where = masked.flatten().nonzero().squeeze(1)
        return MaskedBatch(magnitude, sign, residues, value, real, masked, where, share), float(weight > 0)

    def validate(self, model: Encoder) -> dict[str, float]:
        size = min(_VALIDATION_SIZE, self.config.test_size or _VALIDATION_SIZE)
        return Tally(model, self._masked("validation", size)).metrics()

    def evaluate(self, model: Encoder) -> Evaluation:
        config = self.config
        masked = self._masked(config.test_part, config.test_size)
        tally = Tally(model, masked)
        metrics, details = tally.evaluation()
        fit = self._masked("train", min(_CONTROL_SIZE, len(masked.masks)))
        controls = control_cross_entropies(fit, masked, config.moduli)
        spectra = {name: spectrum_details(sums, tally.n_masked, config.moduli) for name, sums in controls.items()}
        details = {**details, "controls": spectra}
        if not config.next_size:
            return Evaluation(metrics, details)
        last = score_last_terms(model, self._masked(config.test_part, config.next_size).sequences)
        return Evaluation(metrics | last.metrics, {**details, **last.details})

    def _masked(self, part: Part, size: int | None) -> Masked:
        """The same sequences and masks for every model."""
        rng = random_stream(part)
        sequences = sample(self.parts[part], rng, size)
        return Masked(sequences, [draw_mask(rng, len(terms), self.config.mask_rate) for terms in sequences])
