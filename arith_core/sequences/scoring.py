"""Masked-term metrics, overall and for each modulus."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arith_core.sequences.features import MaskedBatch, collate
from arith_core.sequences.model import IntSeqBERT
from arith_core.sequences.spectrum import bootstrap_spectrum, information_gain
from arith_core.training.task import Evaluation, group_by_length, random_stream, to_device

_SEQUENCES_PER_PASS = 48


class Tally:
    """Sums over the masked terms of some sequences."""

    def __init__(
        self, model: IntSeqBERT, sequences: Sequence[Sequence[int]], masks: Sequence[NDArray[np.bool_]]
    ) -> None:
        self.moduli = model.moduli
        self.first_class = model.first_class.cpu().numpy()
        self.n_masked = np.array([mask.sum() for mask in masks], dtype=float)
        self.cross_entropy = np.zeros((len(sequences), len(self.moduli)))
        self.seen = np.zeros(sum(self.moduli), dtype=np.int64)  # how often each residue was the truth
        self.right = np.zeros_like(self.seen)  # and how often the model then named it
        self.signs = np.zeros(3, dtype=np.int64)
        self.sign_right = self.magnitude_right = 0
        for group in group_by_length([len(terms) for terms in sequences], 1 + len(sequences) // _SEQUENCES_PER_PASS):
            batch = collate([sequences[index] for index in group], [masks[index] for index in group], self.moduli)
            self._add(model, to_device(batch, model), np.asarray(group))

    @torch.no_grad()
    def _add(self, model: IntSeqBERT, batch: MaskedBatch, group: NDArray[np.int64]) -> None:
        def array(tensor: Tensor) -> NDArray[np.int64]:
            return tensor.cpu().numpy()

        prediction = model(batch)
        owners = group[array(batch.where) // batch.masked.shape[1]]
        np.add.at(self.cross_entropy, owners, model.residue_cross_entropy(prediction, batch).cpu().double().numpy())
        truth, signs = array(batch.at_masked(batch.residues)), batch.at_masked(batch.sign)
        answers = torch.stack([part.argmax(-1) for part in prediction.residue_log_probs.split(self.moduli, -1)], -1)
        classes = truth + self.first_class
        self.seen += np.bincount(classes.ravel(), minlength=len(self.seen))
        self.right += np.bincount(classes[array(answers) == truth], minlength=len(self.seen))
        self.signs += np.bincount(array(signs), minlength=3)
        self.sign_right += int((prediction.sign_logits.argmax(-1) == signs).sum())
        self.magnitude_right += int(((prediction.mean - batch.at_masked(batch.magnitude)).abs() < 0.5).sum())

    def metrics(self) -> dict[str, float]:
        total = self.n_masked.sum()
        return {
            "mma": float(self.right.sum() / total / len(self.moduli)),
            "magnitude": float(self.magnitude_right / total),
            "sign": float(self.sign_right / total),
            "mean_nig": float(information_gain(self.cross_entropy.sum(0) / total, self.moduli).mean()),
        }

    def evaluation(self) -> Evaluation:
        spectrum = bootstrap_spectrum(random_stream("bootstrap"), self.cross_entropy, self.n_masked, self.moduli)
        total = self.n_masked.sum()
        seen, right = np.split(self.seen, self.first_class[1:]), np.split(self.right, self.first_class[1:])
        details = {
            "n_sequences": len(self.n_masked),
            "n_masked": int(total),
            # Chance: the best constant answer, chosen on these very terms.
            "constant_mma": float(np.mean([counts.max() for counts in seen]) / total),
            "constant_sign": float(self.signs.max() / total),
            "moduli": self.moduli,
            **{name: values.round(5).tolist() for name, values in spectrum.items() if name != "r"},
            "residue_seen": [counts.tolist() for counts in seen],
            "residue_right": [counts.tolist() for counts in right],
        }
        return Evaluation({**self.metrics(), "r_totient": float(spectrum["r"])}, details)
