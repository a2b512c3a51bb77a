"""Masked-term metrics: overall, for each modulus, and for each size of term."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arith_core.sequences.features import Masked, MaskedBatch, collate
from arith_core.sequences.model import Encoder, Prediction
from arith_core.sequences.spectrum import Floats, bootstrap_spectrum, information_gain
from arith_core.training import Evaluation, random_stream
from arith_core.training.batches import group_by_length, to_device, tokens_per_pass

BUCKETS = {"<1e2": 10**2, "<1e5": 10**5, "<1e20": 10**20, "<1e50": 10**50, "more": float("inf")}
_SEQUENCES_PER_PASS = 32
_MAGNITUDE_BINS = np.arange(0, 30.5, 0.5)


def bucket_of(term: int) -> int:
    return sum(abs(term) >= limit for limit in BUCKETS.values())


def groups_for(masked: Masked, size: int = _SEQUENCES_PER_PASS) -> list[list[int]]:
    """The sequences' indices, in groups of similar length."""
    return group_by_length([len(terms) for terms in masked.sequences], 1 + len(masked.sequences) // size)


def batch_for(model: Encoder, masked: Masked) -> MaskedBatch:
    return to_device(collate(*masked, model.moduli), model)


def passes(model: Encoder, masked: Masked) -> Iterator[tuple[list[int], MaskedBatch]]:
    """Batches on the model's device, each with the indices of its sequences."""
    for group in groups_for(masked, tokens_per_pass(model, _SEQUENCES_PER_PASS)):
        yield group, batch_for(model, masked.rows(group))


def spectrum_details(cross_entropy: Floats, n_masked: Floats, moduli: Sequence[int]) -> dict[str, Any]:
    spectrum = bootstrap_spectrum(random_stream("bootstrap"), cross_entropy, n_masked, moduli)
    return {name: values.round(4).tolist() for name, values in spectrum.items()}


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.cpu().numpy()


def _root_mean_square(values: Floats) -> float:
    return float(f"{np.sqrt((values**2).mean()):.3g}")


class Tally:
    """How a model does on the masked terms of some sequences."""

    def __init__(self, model: Encoder, masked: Masked) -> None:
        self.moduli, self.first_class = model.moduli, _array(model.first_class)
        self.n_masked = np.array([mask.sum() for mask in masked.masks], dtype=float)  # [sequences]
        self.cross_entropy = np.zeros((len(self.n_masked), len(self.moduli)))  # summed over each one's masked terms
        self.seen = np.zeros(sum(self.moduli), dtype=np.int64)  # how often each residue was the truth
        self.right = np.zeros_like(self.seen)  # and how often the model then named it
        parts = [self._add(model, batch, np.asarray(group), masked) for group, batch in passes(model, masked)]
        self.terms = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}  # each [n_masked]

    @torch.no_grad()
    def _add(self, model: Encoder, batch: MaskedBatch, group: NDArray[np.int64], masked: Masked) -> dict[str, Any]:
        prediction = model(batch)
        rows, places = np.divmod(_array(batch.where), batch.masked.shape[1])
        owners = group[rows]  # each masked term's sequence
        np.add.at(self.cross_entropy, owners, _array(model.residue_cross_entropy(prediction, batch)).astype(float))

        size = _array(batch.at_masked(batch.magnitude))
        mean = _array(prediction.mean)
        signs = _array(batch.at_masked(batch.sign))
        return {
            "mma": self._count_residues(prediction, batch).mean(-1),
            "magnitude": np.abs(mean - size) < 0.5,
            "sign": _array(prediction.sign_logits.argmax(-1)) == signs,
            "true_sign": signs,
            "size": size,
            "mean": mean,
            "sigma": _array((prediction.log_variance / 2).exp()).astype(float),
            "bucket": [bucket_of(masked.sequences[owner][place]) for owner, place in zip(owners, places, strict=True)],
        }

    def _count_residues(self, prediction: Prediction, batch: MaskedBatch) -> NDArray[np.bool_]:
        """Return which heads were right, [n_masked, moduli]."""
        truth = _array(batch.at_masked(batch.residues))
        heads = np.split(_array(prediction.residue_log_probs), self.first_class[1:], axis=1)
        hits = np.stack([head.argmax(-1) for head in heads], -1) == truth
        classes = truth + self.first_class
        self.seen += np.bincount(classes.ravel(), minlength=len(self.seen))
        self.right += np.bincount(classes[hits], minlength=len(self.seen))
        return np.asarray(hits)

    def _accuracies(self, chosen: NDArray[np.bool_] | slice) -> dict[str, float]:
        return {name: float(self.terms[name][chosen].mean()) for name in ("mma", "magnitude", "sign")}

    def metrics(self) -> dict[str, float]:
        nig = information_gain(self.cross_entropy.sum(0) / self.n_masked.sum(), self.moduli)
        return self._accuracies(slice(None)) | {"mean_nig": float(nig.mean())}

    def _magnitudes(self) -> dict[str, Any]:
        size, mean, sigma = (self.terms[name] for name in ("size", "mean", "sigma"))
        error = np.abs(mean - size).astype(float)
        edges = _MAGNITUDE_BINS
        counts, *_ = np.histogram2d(size, mean.clip(0), [edges, edges])
        tenths = [part for part in np.array_split(np.argsort(sigma), 10) if len(part)]
        return {
            # True magnitude, predicted magnitude (the low edges of a cell) and count.
            "magnitude_cells": [[edges[i], edges[j], int(counts[i, j])] for i, j in np.argwhere(counts).tolist()],
            "within_sigmas": [round(float((error <= count * sigma).mean()), 4) for count in (1, 2, 3)],
            "sigma_by_tenth": [_root_mean_square(sigma[part]) for part in tenths],
            "error_by_tenth": [_root_mean_square(error[part]) for part in tenths],
        }

    def _by_bucket(self) -> dict[str, Any]:
        members = {name: self.terms["bucket"] == index for index, name in enumerate(BUCKETS)}
        return {name: {"n": int(own.sum())} | self._accuracies(own) for name, own in members.items() if own.any()}

    def evaluation(self) -> Evaluation:
        spectrum = spectrum_details(self.cross_entropy, self.n_masked, self.moduli)
        total = self.n_masked.sum()
        seen = np.split(self.seen, self.first_class[1:])
        right = np.split(self.right, self.first_class[1:])
        details = {
            "n_sequences": len(self.n_masked),
            "n_masked": int(total),
            # Chance: the best constant answer, chosen on these very terms.
            "constant_mma": float(np.mean([counts.max() for counts in seen]) / total),
            "constant_sign": float(np.bincount(self.terms["true_sign"]).max() / total),
            "by_bucket": self._by_bucket(),
            **self._magnitudes(),
            "moduli": self.moduli,
            **spectrum,
            "residue_seen": [counts.tolist() for counts in seen],
            "residue_right": [counts.tolist() for counts in right],
        }
        return Evaluation({**self.metrics(), "r_totient": spectrum["r"]}, details)
