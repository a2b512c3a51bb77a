"""Training in which a problem's fillers share one token.

Without positions, equal terms have equal vectors in every layer. So one of them can stand for n, if its attention
score is raised by ln n, and max pooling does not notice the others' absence.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from arith_core.modular.model import ResidueModel
from arith_core.modular.task import ModularTask
from arith_core.nn import Positions
from arith_core.training.task import group_by_length


class MergedBatch(NamedTuple):
    terms: Tensor
    target: Tensor
    ids: Tensor  # [batch, seq, 1]
    share: Tensor  # [batch]: this micro-batch's share of the step, in every row, so that it can be split by rows


class _Copies(Positions):
    """An ID of -n marks a token that stands for n. The usual 0, 1, 2... mean nothing here."""

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        return (-key_ids).clamp_min(1).log().mT.unsqueeze(1)


class MergedTask(ModularTask):
    def build_model(self) -> ResidueModel:
        model = super().build_model()
        model.body.positions = _Copies()
        return model

    def batches(self, step: int) -> list[MergedBatch]:  # type: ignore[override]
        terms = self.training_terms(step)
        is_filler = terms == self.config.filler
        fillers_last = np.take_along_axis(terms, is_filler.argsort(axis=1, kind="stable"), axis=1)
        lengths, batches = (~is_filler).sum(axis=1), []
        for group in group_by_length(lengths.tolist(), self.config.micro_batches):
            whole = self.as_batch(fillers_last[group])
            kept = whole.terms[:, : lengths[group].max() + 1]
            ids = torch.zeros(*kept.shape[:2], 1, dtype=torch.long)
            ids[:, -1] = kept.shape[1] - 1 - terms.shape[1]
            batches.append(MergedBatch(kept, whole.target, ids, torch.full((len(group),), len(group) / len(terms))))
        return batches

    def loss(self, model: ResidueModel, batch: MergedBatch) -> Tensor:  # type: ignore[override]
        return self.output_loss(model(batch.terms, batch.ids), batch.target) * batch.share[0]
