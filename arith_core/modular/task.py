"""Training on any sampler, and testing on uniform problems."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from arith_core.modular.angles import encode_angle, regularised_loss
from arith_core.modular.functions import draw_inputs, n_inputs, true_values
from arith_core.modular.logarithms import has_logarithms
from arith_core.modular.model import ResidueModel, predict
from arith_core.modular.scoring import best_constant, score, sum_mod, tau_accuracy
from arith_core.modular.vernier import VOTES, Vernier
from arith_core.training.task import Evaluation, Task, random_stream, training_stream

if TYPE_CHECKING:
    from arith_core.modular.config import ModularConfig

VALIDATION_SIZE = 1000
_LOGITS_AT_ONCE = 2**24


class ResidueBatch(NamedTuple):
    terms: Tensor  # points [batch, seq, 2] or tokens [batch, seq]
    target: Tensor  # points [batch, 2] or tokens [batch]


class ModularTask(Task[ResidueModel, ResidueBatch]):
    def __init__(self, config: "ModularConfig") -> None:
        self.config = config

    def build_model(self) -> ResidueModel:
        config = self.config
        return ResidueModel(
            config.architecture(),
            input_tokens=config.q if config.embedding == "token" else None,
            output_tokens=config.q if config.output == "token" else None,
            n_positions=None if config.function in ("sum", "product") else n_inputs(config),
        )

    def training_stream(self, step: int) -> np.random.Generator:
        return training_stream(self.config.seed, step, self.config.batch_size, self.config.train_size)

    def batches(self, step: int) -> list[ResidueBatch]:
        return [self.as_batch(self.training_terms(step))]

    def training_terms(self, step: int) -> NDArray[np.int64]:
        config = self.config
        if config.grow_from:
            growth = (config.n_terms / config.grow_from) ** min(1, 2 * step / config.steps)
            config = config.model_copy(update={"n_terms": round(config.grow_from * growth)})
        return draw_inputs(self.training_stream(step), config, config.sampler, config.batch_size)

    def as_batch(self, terms: NDArray[np.int64]) -> ResidueBatch:
        target = self._encode(true_values(self.config, terms), self.config.output)
        return ResidueBatch(torch.from_numpy(self._encode(terms, self.config.embedding)), torch.from_numpy(target))

    def loss(self, model: ResidueModel, batch: ResidueBatch) -> Tensor:
        return self.output_loss(model(batch.terms), batch.target)

    def output_loss(self, output: Tensor, target: Tensor) -> Tensor:
        if self.config.output == "token":
            return functional.cross_entropy(output, target)
        return regularised_loss(output, target, self.config.alpha)

    def validate(self, model: ResidueModel) -> dict[str, float]:
        return self._score(model, self._problems("validation", min(VALIDATION_SIZE, self.config.test_size))).metrics

    def evaluate(self, model: ResidueModel) -> Evaluation:
        config, terms = self.config, self._problems("test", self.config.test_size)
        metrics, details = self._score(model, terms)
        if config.function != "sum":
            metrics["constant"] = best_constant(true_values(config, terms), config.q, 0.01)
        return Evaluation(metrics | (self._exact_answers(model, terms) if config.vernier else {}), details)

    def _problems(self, part: Literal["validation", "test"], size: int) -> NDArray[np.int64]:
        """Always uniform, and the same problems for every seed and sampler."""
        return draw_inputs(random_stream(part), self.config, "default", size)

    def _encode(self, values: NDArray[np.int64], form: str) -> NDArray[np.float32] | NDArray[np.int64]:
        return values if form == "token" else encode_angle(values, self.config.q)

    def _score(self, model: ResidueModel, terms: NDArray[np.int64]) -> Evaluation:
        config = self.config
        inputs, truth = self._encode(terms, config.embedding), true_values(config, terms)
        if config.output == "angular":
            return score(predict(model, inputs), truth, config.q)
        # The point of a distribution over tokens is its mean on the circle.
        circle, size, points, answers = encode_angle(np.arange(config.q), config.q), _LOGITS_AT_ONCE // config.q, [], []
        for start in range(0, len(terms), size):
            logits = predict(model, inputs[start : start + size])
            points.append(softmax(logits, axis=-1) @ circle)
            answers.append(logits.argmax(-1))
        return score(np.concatenate(points), truth, config.q, np.concatenate(answers))

    def _exact_answers(self, model: ResidueModel, terms: NDArray[np.int64]) -> dict[str, float]:
        q, vernier = self.config.q, Vernier(model, self.config.n_terms)
        decoders = {"vernier_sum": vernier, "voted_sum": replace(vernier, votes=VOTES)}
        metrics = {name: tau_accuracy(one.sums(terms, q), sum_mod(terms, q), q, 0) for name, one in decoders.items()}
        if has_logarithms(q):
            # No zero factors, which would be answered without the network.
            factors = random_stream("test").integers(1, q, size=terms.shape).tolist()
            truth = [math.prod(row) % q for row in factors]
            metrics["vernier_product"] = tau_accuracy(vernier.products(factors, q), truth, q, 0)
        return metrics
