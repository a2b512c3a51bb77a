"""Training on any sampler, and testing on uniform problems."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from arith_core.modular.angles import encode_angle, regularised_loss
from arith_core.modular.audit import share_trained_on, target_notes
from arith_core.modular.functions import draw_inputs, true_values
from arith_core.modular.model import ResidueModel, predict, start_small
from arith_core.modular.samplers import Residues
from arith_core.modular.scoring import best_constant, score
from arith_core.modular.settings import ModularSettings
from arith_core.training import Evaluation, Task
from arith_core.training.streams import held_out_stream, training_stream

VALIDATION_SIZE = 1000
_LOGITS_AT_ONCE = 2**24
_PROBLEMS_PER_PART = 20_000


class ResidueBatch(NamedTuple):
    terms: Tensor  # points [batch, seq, 2] or tokens [batch, seq]
    target: Tensor  # points [batch, 2] or tokens [batch]


class ModularTask(Task[ResidueModel, ResidueBatch]):
    replayable = True

    def __init__(self, config: ModularSettings) -> None:
        self.config = config
        # Whoever makes the task may have more to measure on its test problems.
        self.further_metrics: Callable[[ModularTask, ResidueModel, Residues], dict[str, float]] | None = None

    def build_model(self) -> ResidueModel:
        config = self.config
        model = ResidueModel(
            config.architecture(),
            input_tokens=config.q if config.embedding == "token" else None,
            output_tokens=config.q if config.output == "token" else None,
            n_positions=None if config.is_symmetric else config.n_inputs,
            side_by_side=None if config.pools else config.n_inputs,
        )
        if config.small_start:
            start_small(model, config.n_layers)
        return model

    # Training.

    def batches(self, step: int) -> list[ResidueBatch]:
        return [self.as_batch(self.training_terms(step))]

    def training_stream(self, step: int) -> np.random.Generator:
        return training_stream(self.config.seed, step, self.config.batch_size, self.config.train_size)

    def training_terms(self, step: int) -> Residues:
        return draw_inputs(self.training_stream(step), self.config, self.config.sampler, self.config.batch_size)

    def as_batch(self, terms: Residues) -> ResidueBatch:
        inputs = self._encode(terms, self.config.embedding)
        target = self._encode(true_values(self.config, terms), self.config.output)
        return ResidueBatch(torch.from_numpy(inputs), torch.from_numpy(target))

    def _encode(self, values: Residues, form: str) -> NDArray[np.float32] | Residues:
        q = self.config.q
        if form == "token":
            return values
        # With fewer residues than values, it is quicker to encode each residue once.
        return encode_angle(np.arange(q), q).take(values % q, axis=0) if q < values.size else encode_angle(values, q)

    def loss(self, model: ResidueModel, batch: ResidueBatch) -> Tensor:
        return self.output_loss(model(batch.terms), batch.target)

    def output_loss(self, output: Tensor, target: Tensor) -> Tensor:
        if self.config.loss is not None:
            own: Tensor = self.config.loss(output, target).mean()
            return own
        if self.config.output == "token":
            return functional.cross_entropy(output, target)
        return regularised_loss(output, target, self.config.alpha)

    # Scoring.

    def validate(self, model: ResidueModel) -> dict[str, float]:
        terms = self.held_out_terms("validation", min(VALIDATION_SIZE, self.config.test_size))
        return self._score(model, terms).metrics

    def score_training(self, model: ResidueModel) -> dict[str, float]:
        return self._score(model, self.trained_terms(VALIDATION_SIZE)).metrics

    def trained_terms(self, size: int) -> Residues:
        """From the first steps."""
        steps = range(math.ceil(size / self.config.batch_size))
        return np.concatenate([self.training_terms(step) for step in steps])[:size]

    def audit(self) -> list[str]:
        config, notes = self.config, []
        scores_as_usual = type(self).evaluate.__module__.startswith("arith_core.") and "evaluate" not in vars(self)
        if config.own_code() and scores_as_usual:
            terms, target, *_ = cast(tuple[Tensor, ...], self.batches(0)[0])
            notes += target_notes(config, terms, target) if config.micro_batches == 1 or not config.filler else []
        if config.train_size and not config.curriculum and self._may_overlap(config.train_size):
            steps = range(min(config.steps, math.ceil(config.train_size / config.batch_size)))
            test = self.held_out_terms("test", config.test_size)
            if share := share_trained_on(config, test, map(self.training_terms, steps)):
                notes.append(f"{share:.1%} of the test problems are in the training set; train_fraction splits them")
        return notes

    def _may_overlap(self, train_size: int) -> bool:
        config = self.config
        n_terms, q = config.n_inputs, config.q
        n_problems = math.comb(q + n_terms - 1, n_terms) if config.is_symmetric else q**n_terms
        return bool(n_problems < 1000 * train_size * config.test_size)

    def evaluate(self, model: ResidueModel) -> Evaluation:
        config = self.config
        terms = self.held_out_terms("test", config.test_size)
        evaluation = self._score(model, terms)
        if config.function != "sum":
            evaluation.metrics["constant"] = best_constant(true_values(config, terms), config.q, 0.01)
        if self.further_metrics is not None:
            evaluation.metrics.update(self.further_metrics(self, model, terms))
        return evaluation

    def held_out_terms(self, part: Literal["validation", "test"], size: int) -> Residues:
        """Always uniform, and the same problems for every seed and sampler."""
        return draw_inputs(held_out_stream(part, self.test_seed), self.config, "default", size)

    def _score(self, model: ResidueModel, terms: Residues) -> Evaluation:
        config = self.config
        inputs = self._encode(terms, config.embedding)
        truth = true_values(config, terms)
        if config.output == "angular":
            starts = self.scorecard.watched("the test problems", range(0, len(terms), _PROBLEMS_PER_PART))
            parts = [predict(model, inputs[start : start + _PROBLEMS_PER_PART]) for start in starts]
            return score(np.concatenate(parts), truth, config.q)

        circle = encode_angle(np.arange(config.q), config.q)  # [q, 2]
        chunk_size = _LOGITS_AT_ONCE // config.q
        points, answers = [], []
        for start in self.scorecard.watched("the test problems", range(0, len(terms), chunk_size)):
            logits = predict(model, inputs[start : start + chunk_size])  # [problems, q]
            # The point of a distribution over tokens is its mean on the circle.
            points.append(softmax(logits, axis=-1) @ circle)
            answers.append(logits.argmax(-1))
        return score(np.concatenate(points), truth, config.q, np.concatenate(answers))
