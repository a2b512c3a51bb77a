"""Masked-term training on a corpus."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from arith_core.sequences.answers import LastTerms, published_answers
from arith_core.sequences.controls import control_cross_entropies
from arith_core.sequences.features import Masked, MaskedBatch, collate, draw_mask
from arith_core.sequences.model import Encoder
from arith_core.sequences.oeis.at_hand import the_corpus
from arith_core.sequences.oeis.corpus import Part, sample
from arith_core.sequences.scoring import Tally, spectrum_details
from arith_core.sequences.settings import SequencesSettings
from arith_core.training import Evaluation, Task, random_stream
from arith_core.training.batches import Cut, choose_cut, group_by_length, rows_of_piece
from arith_core.training.streams import held_out_stream

_VALIDATION_SIZE, _CONTROL_SIZE = 500, 5000
_MASKED_TERMS_PER_TOKEN = 8  # a cut that pads lengths also pads the masked terms, to a multiple this much larger


class SequencesTask(Task[Encoder, MaskedBatch]):
    replayable = True

    def __init__(self, config: SequencesSettings) -> None:
        self.config = config
        self.corpus = the_corpus(config.corpus, config.fingerprint, config.test_part)
        self.parts = self.corpus.parts
        self.names = list(self.parts["train"])
        self._orders: dict[int, NDArray[np.int64]] = {}  # of the latest epoch

    def build_model(self) -> Encoder:
        return self.config.build_model()

    # Training.

    def batches(self, step: int) -> list[MaskedBatch]:
        config = self.config
        masked = self.training_examples(random_stream("train", config.seed, step), step)
        share = 1 / sum(int(mask.sum()) for mask in masked.masks)
        lengths = [len(terms) for terms in masked.sequences]
        n_tokens = len(lengths) * max(lengths)
        cut = choose_cut(self.training_device, config.architecture(), n_tokens, config.micro_batches)
        return [_batch(masked.rows(group), config.moduli, share, cut) for group in group_by_length(lengths, cut.groups)]

    def training_examples(self, rng: np.random.Generator, step: int) -> Masked:
        size = self.config.batch_size
        sequences = [self._sequence_at(position) for position in range(step * size, (step + 1) * size)]
        return Masked(sequences, [draw_mask(rng, len(terms), self.config.mask_rate) for terms in sequences])

    def _sequence_at(self, position: int) -> list[int]:
        """Training reads the sequences epoch after epoch, each in an order of its own."""
        epoch, index = divmod(position, len(self.names))
        if epoch not in self._orders:
            self._orders = {epoch: random_stream("shuffle", self.config.seed, epoch).permutation(len(self.names))}
        return self.parts["train"][self.names[self._orders[epoch][index]]]

    def loss(self, model: Encoder, batch: MaskedBatch) -> Tensor:
        # Every masked term has the first one's share, except the padding, which has none.
        return (model.loss(batch) * (batch.share > 0)).sum() * batch.share[0]

    def piece(self, batch: MaskedBatch, index: int, count: int) -> tuple[MaskedBatch, float]:
        rows, weight = rows_of_piece(len(batch.real), index, count)
        *per_term, _, share = batch
        magnitude, sign, residues, value, real, masked = (tensor[rows] for tensor in per_term)
        where = masked.flatten().nonzero().squeeze(1)
        piece = MaskedBatch(magnitude, sign, residues, value, real, masked, where, share[0].repeat(len(where)))
        return piece, float(weight > 0)

    # Scoring.

    def validate(self, model: Encoder) -> dict[str, float]:
        size = min(_VALIDATION_SIZE, self.config.test_size or _VALIDATION_SIZE)
        return Tally(model, self.held_out("validation", size)).metrics()

    def score_training(self, model: Encoder) -> dict[str, float]:
        return Tally(model, self.held_out("train", _VALIDATION_SIZE)).metrics()

    def audit(self) -> list[str]:
        trained, tested = set(self.parts["train"].text.values()), self.parts[self.config.test_part].text.values()
        n_copies = sum(terms in trained for terms in tested)
        overlap = f"{n_copies:,} of the {len(tested):,} {self.config.test_part} sequences equal a training entry"
        return [*self.corpus.notes, overlap] if n_copies else [*self.corpus.notes]

    def evaluate(self, model: Encoder) -> Evaluation:
        config = self.config
        ((metrics, details),) = self.scorecard.each("the masked terms", [model], self._score_masked_terms)
        if not config.next_size:
            return Evaluation(metrics, details)
        sequences = self.held_out(config.test_part, config.next_size).sequences
        last = self.score_last_terms(LastTerms(model, sequences, self.scorecard))
        return Evaluation(metrics | last.metrics, {**details, **last.details})

    def _score_masked_terms(self, model: Encoder) -> Evaluation:
        config = self.config
        masked = self.held_out(config.test_part, config.test_size)
        tally = Tally(model, masked)
        metrics, details = tally.evaluation()
        fit = self.held_out("train", min(_CONTROL_SIZE, len(masked.masks)))
        controls = control_cross_entropies(fit, masked, config.moduli)
        spectra = {name: spectrum_details(sums, tally.n_masked, config.moduli) for name, sums in controls.items()}
        return Evaluation(metrics, {**details, "controls": spectra})

    def score_last_terms(self, last: LastTerms) -> Evaluation:
        outcomes = last.outcomes("published", lambda model, batch: published_answers(model, batch, self.config))
        details = {
            "n_next": len(outcomes),
            "next_by_mode": last.by_mode(outcomes),
            "next_by_bucket": {"published": last.by_bucket(outcomes)},
        }
        return Evaluation(last.scores(outcomes), details)

    def held_out(self, part: Part, size: int | None) -> Masked:
        """The same sequences and masks for every model."""
        rng = random_stream(part) if part == "train" else held_out_stream(part, self.test_seed)
        sequences = sample(self.parts[part], rng, size)
        return Masked(sequences, [draw_mask(rng, len(terms), self.config.mask_rate) for terms in sequences])


def _batch(masked: Masked, moduli: Sequence[int], share: float, cut: Cut) -> MaskedBatch:
    longest = max(map(len, masked.sequences))
    batch = collate(*masked, moduli, share, cut.padded(longest))
    if cut.multiple == 1:
        return batch
    # The first masked term stands in for the padding, with no share of the loss.
    spare = -len(batch.where) % (cut.multiple * _MASKED_TERMS_PER_TOKEN)
    where = functional.pad(batch.where, (0, spare), value=int(batch.where[0]))
    return batch._replace(where=where, share=functional.pad(batch.share, (0, spare)))
