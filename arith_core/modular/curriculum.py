"""The paper's baseline: easy problems first, and the others after a threshold."""

from typing import Literal, cast

import numpy as np
import torch
from torch import Tensor, nn

from arith_core.modular.model import ResidueModel
from arith_core.modular.samplers import Residues, count_distribution, fill_problems
from arith_core.modular.settings import Mix, ModularSettings
from arith_core.modular.task import ModularTask, ResidueBatch
from arith_core.training import Evaluation

_SMOOTHING = 0.02  # the threshold is on a mean over about 50 steps, which one lucky batch cannot cross


def draw_stage(rng: np.random.Generator, stage: Mix | Literal["easy"], size: int, config: ModularSettings) -> Residues:
    """Easy problems are at least half fillers, and hard ones at most half."""
    n_terms = config.n_terms
    most = n_terms // 2 if stage == "easy" else n_terms
    if config.stage_counts == "uni":
        fewest = (n_terms + 1) // 2 if stage == "hard" else 1
        counts = rng.integers(fewest, most + 1, size=size)
    else:
        # The authors divide the `inv_sqrt` data in two, so no count belongs to both stages.
        fewest = n_terms // 2 + 1 if stage == "hard" else 1
        weights = count_distribution("inv_sqrt", n_terms, config.q)[fewest : most + 1]
        counts = fewest + rng.choice(len(weights), size=size, p=weights / weights.sum())
    return fill_problems(rng, counts, n_terms, config.q, config.filler)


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
        """Call once for each step. Every change is in place, so that a replayed step makes it too."""
        self.easy_steps += ~self.over
        self.mean_loss.lerp_(loss.detach(), _SMOOTHING)
        if self.below_loss is not None:
            self.over |= self.mean_loss < self.below_loss
        elif self.after_steps is not None:
            self.over |= self.easy_steps >= self.after_steps


class CurriculumTask(ModularTask):
    replayable = True

    def build_model(self) -> ResidueModel:
        config = self.config
        model = super().build_model()
        after_steps = round(config.switch_share * config.steps) if config.switch_share else None
        model.add_module("switch", Switch(after_steps, config.switch_loss))
        return model

    def batches(self, step: int) -> list[ResidueBatch]:
        """Both stages' problems, on a new second axis, since the stage can depend on the loss so far."""
        config = self.config
        rng = self.training_stream(step)
        easy = self.as_batch(draw_stage(rng, "easy", config.batch_size, config))
        later = self.as_batch(draw_stage(rng, cast(Mix, config.curriculum), config.batch_size, config))
        terms = torch.stack([easy.terms, later.terms], dim=1)
        target = torch.stack([easy.target, later.target], dim=1)
        return [ResidueBatch(terms, target)]

    def loss(self, model: ResidueModel, batch: ResidueBatch) -> Tensor:
        over = cast(Switch, model.switch).over
        terms = torch.where(over, batch.terms[:, 1], batch.terms[:, 0])
        target = torch.where(over, batch.target[:, 1], batch.target[:, 0])
        return super().loss(model, ResidueBatch(terms, target))

    def after_step(self, model: ResidueModel, loss: Tensor) -> None:
        cast(Switch, model.switch).observe(loss)

    def evaluate(self, model: ResidueModel) -> Evaluation:
        evaluation = super().evaluate(model)
        evaluation.metrics["easy_share"] = cast(Switch, model.switch).easy_steps.item() / self.config.steps
        return evaluation
