"""The public configs for addition and multiplication: the paper's settings, with `sharpen` and `decoys` added."""

from typing import ClassVar, Self

from pydantic import Field, PositiveFloat, model_validator

from arith_core.coupling.farther.decoys import with_decoys
from arith_core.coupling.farther.sharpening import Sharpened
from arith_core.coupling.problems.addition.arrays import AdditionArrayTask
from arith_core.coupling.problems.addition.study import AdditionConfig
from arith_core.coupling.problems.multiplication.arrays import ProductArrayTask
from arith_core.coupling.problems.multiplication.study import ProductConfig
from arith_core.coupling.settings import ScratchpadSettings
from arith_core.coupling.task import ScratchpadTask
from arith_core.coupling.tokens import TokenBatch
from arith_core.nn import Positions
from arith_core.training import random_stream

_EXTENDED_ADDITION = AdditionConfig.scales["full_fast_tables"] | {"decoys": 32, "sharpen": 1.7, "weight_decay": 0.1}
_EXTENDED_PRODUCT = ProductConfig.scales["full"] | {"decoys": 16}


class FartherSettings(ScratchpadSettings):
    sharpen: PositiveFloat = 1.0  # multiplies the attention scores, except in training
    decoys: int = Field(default=0, ge=0, le=1000)  # the most in a training problem

    @property
    def extended(self) -> bool:
        return self.sharpen != 1 or self.decoys > 0

    @model_validator(mode="after")
    def _extensions_fit(self) -> Self:
        if self.extended and self.positions != "coupled":
            raise ValueError(f"sharpen and decoys extend position coupling, and positions={self.positions} has none")
        return self


class _FartherTask(ScratchpadTask):
    config: FartherSettings
    replayable = True

    def positions(self) -> Positions:
        return Sharpened(self.largest_ids, self.config.d_model, self.config.sharpen)

    def batches(self, step: int) -> list[TokenBatch]:
        config, batches = self.config, super().batches(step)
        if not (count := self._n_decoys(step)):
            return batches
        return with_decoys(batches, count, self.largest_ids, random_stream("decoys", config.seed, step))

    def texts_of_step(self, step: int) -> list[str]:
        return [text[self._n_decoys(step) :] for text in super().texts_of_step(step)]

    def _n_decoys(self, step: int) -> int:
        """All, half and none in turn. A network that always met as many could rely on them, and tests have none."""
        most = self.config.decoys
        return (most, most // 2, 0)[step % 3]


class _FartherAdditionArrayTask(_FartherTask, AdditionArrayTask):
    replayable = True


class _FartherProductArrayTask(_FartherTask, ProductArrayTask):
    replayable = True


class CouplingConfig(FartherSettings, AdditionConfig):
    """The settings of multi-operand addition. docs/settings.md explains each."""

    scales: ClassVar = {**AdditionConfig.scales, "full_extended": _EXTENDED_ADDITION}

    def task(self) -> ScratchpadTask:
        if not self.extended:
            return super().task()
        task_class = _FartherAdditionArrayTask if self.writes_arrays else _FartherTask
        return task_class(self, self.score_answers)


class MultiplicationConfig(FartherSettings, ProductConfig):
    """The settings of multiplication. docs/settings.md explains each."""

    scales: ClassVar = {**ProductConfig.scales, "full_extended": _EXTENDED_PRODUCT}

    def task(self) -> ScratchpadTask:
        if not self.extended:
            return super().task()
        return _FartherProductArrayTask(self) if self.writes_arrays else _FartherTask(self)
