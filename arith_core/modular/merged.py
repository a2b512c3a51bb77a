"""A speed trick for the CPU: a problem's fillers share one token.

Without positions, equal terms have equal vectors in every layer. So one of them can stand for n, if its attention
score is raised by ln n, and max pooling does not notice the others' absence.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from arith_core.modular.model import ResidueModel
from arith_core.modular.samplers import Residues
from arith_core.modular.task import ModularTask, ResidueBatch
from arith_core.nn import Positions
from arith_core.training.batches import group_by_length


class MergedBatch(NamedTuple):
    terms: Tensor
    target: Tensor
    ids: Tensor  # [batch, seq, 1]
    share: Tensor  # [batch]: this micro-batch's share of the step, in every row, so that it can be split by rows


class _Copies(Positions):
    """An ID of -n marks a token that stands for n. The usual 0, 1, 2... mean nothing here."""

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        copies = (-key_ids).clamp_min(1)  # [batch, keys, 1]
        return copies.log().mT.unsqueeze(1)  # [batch, 1, 1, keys]


class MergedTask(ModularTask):
    replayable = True

    @property
    def merges(self) -> bool:
        """A GPU is better off with one plain batch, and fused attention."""
        return self.training_device.type != "cuda"

    def build_model(self) -> ResidueModel:
        model = super().build_model()
        if self.merges:
            model.body.positions = _Copies()
        return model

    def batches(self, step: int) -> list[MergedBatch] | list[ResidueBatch]:  # type: ignore[override]
        if not self.merges:
            return super().batches(step)
        terms = self.training_terms(step)  # [batch, n_terms]
        is_filler = terms == self.config.filler
        fillers_last = np.take_along_axis(terms, is_filler.argsort(axis=1, kind="stable"), axis=1)
        lengths = (~is_filler).sum(axis=1)
        groups = group_by_length(lengths.tolist(), self.config.micro_batches)
        return [self._merged(fillers_last[group], lengths[group].max(), len(group) / len(terms)) for group in groups]

    def _merged(self, terms: Residues, longest: int, share: float) -> MergedBatch:
        """Past the first `longest` terms there are only fillers. One is kept, to stand for them all."""
        whole = self.as_batch(terms)
        kept = whole.terms[:, : longest + 1]
        batch_size, n_kept = kept.shape[:2]
        ids = torch.zeros(batch_size, n_kept, 1, dtype=torch.long)
        ids[:, -1] = -(1 + terms.shape[1] - n_kept)
        return MergedBatch(kept, whole.target, ids, torch.full((batch_size,), share))

    def loss(self, model: ResidueModel, batch: MergedBatch | ResidueBatch) -> Tensor:
        if isinstance(batch, ResidueBatch):
            return super().loss(model, batch)
        return self.output_loss(model(batch.terms, batch.ids), batch.target) * batch.share[0]
