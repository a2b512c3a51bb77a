"""The paper's baseline: easy problems first, and the others after a threshold."""

from typing import Literal, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.modular.model import ResidueModel
from arith_core.modular.samplers import fill_problems
from arith_core.modular.task import ModularTask, ResidueBatch
from arith_core.training import Evaluation

Mix = Literal["hard", "both"]
_SMOOTHING = 0.02  # the threshold is on a mean over about 50 steps, which one lucky batch cannot cross


def draw_stage(
    rng: np.random.Generator, stage: Mix | Literal["easy"], size: int, n_terms: int, q: int, filler: int
) -> NDArray[np.int64]:
    """Easy problems are at least half fillers, and hard ones at most half. Every allowed count is equally likely."""
    fewest = (n_terms + 1) // 2 if stage == "hard" else 1
    most = n_terms // 2 if stage == "easy" else n_terms
    return fill_problems(rng, rng.integers(fewest, most + 1, size=size), n_terms, q, filler)


class Switch(nn.Module):
    """Whether the easy stage is over. As part of the model it is checkpointed, and is read without a host sync."""

    easy_steps: Tensor
    mean_loss: Tensor
    over: Tensor

    def __init__(self, after_steps: int | None, below_loss: float | None) -> None:
        super().__init__()
        self.after_steps, self.below_loss = after_steps, below_loss
        self.register_buffer("easy_steps", torch.tensor(0))
        self.register_buffer("mean_loss", torch.tensor(1.0))
        self.register_buffer("over", torch.tensor(False))

    def observe(self, loss: Tensor) -> None:
        """Call once for each step."""
        self.easy_steps += ~self.over
        self.mean_loss.lerp_(loss.detach(), _SMOOTHING)
        if self.below_loss is not None:
            self.over = self.over | (self.mean_loss < self.below_loss)
        elif self.after_steps is not None:
            self.over = self.easy_steps >= self.after_steps


class CurriculumTask(ModularTask):
    def build_model(self) -> ResidueModel:
        config, model = self.config, super().build_model()
        after_steps = round(config.switch_share * config.steps) if config.switch_share else None
        model.add_module("switch", Switch(after_steps, config.switch_loss))
        return model

    def batches(self, step: int) -> list[ResidueBatch]:
        """Both stages' problems, on a new second axis, since the stage can depend on the loss so far."""
        config, rng = self.config, self.training_stream(step)
        shape = (config.batch_size, config.n_terms, config.q, config.filler)
        easy, later = (
            self.as_batch(draw_stage(rng, stage, *shape)) for stage in ("easy", cast(Mix, config.curriculum))
        )
        return [ResidueBatch(*(torch.stack(pair, dim=1) for pair in zip(easy, later, strict=True)))]

    def loss(self, model: ResidueModel, batch: ResidueBatch) -> Tensor:
        switch = cast(Switch, model.switch)
        return super().loss(model, ResidueBatch(*(torch.where(switch.over, both[:, 1], both[:, 0]) for both in batch)))

    def after_step(self, model: ResidueModel, loss: Tensor) -> None:
        cast(Switch, model.switch).observe(loss)

    def evaluate(self, model: ResidueModel) -> Evaluation:
        metrics, details = super().evaluate(model)
        easy_share = cast(Switch, model.switch).easy_steps.item() / self.config.steps
        return Evaluation(metrics | {"easy_share": easy_share}, details)
