"""The paper's study with one more setting, `grow_from`."""

import math
from typing import Self

from pydantic import PositiveInt, model_validator

from arith_core.modular.functions import draw_inputs
from arith_core.modular.merged import MergedTask
from arith_core.modular.samplers import Residues
from arith_core.modular.study import PublishedConfig
from arith_core.modular.task import ModularTask


class GrowingConfig(PublishedConfig):
    grow_from: PositiveInt | None = None  # N at the first step; it reaches n_terms halfway

    @model_validator(mode="after")
    def _growth_fits(self) -> Self:
        if self.grow_from is None:
            return self
        if self.curriculum:
            raise ValueError("a curriculum draws its own problems: it needs n_terms >= 2, and no sampler or grow_from")
        if self.function != "sum":
            raise ValueError("curriculum and grow_from need function=sum")
        if self.grow_from > self.n_terms or self.train_size or not self.pools:
            raise ValueError(f"grow_from must be at most n_terms={self.n_terms}, and needs fresh examples and pooling")
        return self

    def n_terms_at(self, step: int) -> int:
        """N grows by the same factor at every step of the first half."""
        first = self.grow_from or self.n_terms
        progress = min(1, 2 * step / self.steps)
        return round(first * math.pow(self.n_terms / first, progress))

    def task(self) -> ModularTask:
        if self.grow_from is None:
            return super().task()
        return GrowingMergedTask(self) if self.micro_batches > 1 else GrowingTask(self)


class GrowingTask(ModularTask):
    config: GrowingConfig
    replayable = True

    def training_terms(self, step: int) -> Residues:
        for_now = self.config.model_copy(update={"n_terms": self.config.n_terms_at(step)})
        return draw_inputs(self.training_stream(step), for_now, for_now.sampler, for_now.batch_size)


class GrowingMergedTask(MergedTask, GrowingTask):
    replayable = True
