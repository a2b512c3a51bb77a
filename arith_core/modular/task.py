"""Training on any sampler, and testing on uniform problems."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arith_core.modular.angles import decode_angle, encode_angle, regularised_loss
from arith_core.modular.logarithms import has_logarithms
from arith_core.modular.model import AngularModel
from arith_core.modular.samplers import sample_terms
from arith_core.modular.scoring import sum_mod, tau_accuracy
from arith_core.modular.vernier import VOTES, Vernier
from arith_core.training.task import Evaluation, Task, device_of, random_stream, training_stream

if TYPE_CHECKING:
    from arith_core.modular.config import ModularConfig

_VALIDATION_SIZE = 1000
_OUTPUTS_KEPT = 300


class AngleBatch(NamedTuple):
    points: Tensor  # [batch, n_terms, 2]
    target: Tensor  # [batch, 2]


class ModularTask(Task[AngularModel, AngleBatch]):
    def __init__(self, config: "ModularConfig") -> None:
        self.config = config

    def build_model(self) -> AngularModel:
        return AngularModel(self.config.architecture())

    def batches(self, step: int) -> list[AngleBatch]:
        config = self.config
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        terms = sample_terms(rng, config.sampler, config.batch_size, config.n_terms, config.q, filler=config.filler)
        return [AngleBatch(self._points(terms), self._points(sum_mod(terms, config.q)))]

    def loss(self, model: AngularModel, batch: AngleBatch) -> Tensor:
        return regularised_loss(model(batch.points), batch.target, self.config.alpha)

    def validate(self, model: AngularModel) -> dict[str, float]:
        return self._score(model, "validation", min(_VALIDATION_SIZE, self.config.test_size)).metrics

    def evaluate(self, model: AngularModel) -> Evaluation:
        metrics, details = self._score(model, "test", self.config.test_size)
        return Evaluation(metrics | (self._exact_answers(model) if self.config.vernier else {}), details)

    def _exact_answers(self, model: AngularModel) -> dict[str, float]:
        config, vernier = self.config, Vernier(model, self.config.n_terms)
        q, shape = config.q, (config.test_size, config.n_terms)
        terms = sample_terms(random_stream("test"), "default", *shape, q)
        decoders = {"vernier_sum": vernier, "voted_sum": replace(vernier, votes=VOTES)}
        metrics = {name: tau_accuracy(one.sums(terms, q), sum_mod(terms, q), q, 0) for name, one in decoders.items()}
        if has_logarithms(q):
            # No zero factors, which would be answered without the network.
            factors = random_stream("test").integers(1, q, size=shape).tolist()
            truth = [math.prod(row) % q for row in factors]
            metrics["vernier_product"] = tau_accuracy(vernier.products(factors, q), truth, q, 0)
        return metrics

    def _points(self, values: NDArray[np.int64]) -> Tensor:
        return torch.from_numpy(encode_angle(values, self.config.q))

    def _score(self, model: AngularModel, part: Literal["validation", "test"], size: int) -> Evaluation:
        """Always uniform, and the same problems for every seed and sampler."""
        q = self.config.q
        terms = sample_terms(random_stream(part), "default", size, self.config.n_terms, q)
        chunks = torch.split(self._points(terms), 250)
        outputs = torch.cat([model(chunk.to(device_of(model))) for chunk in chunks]).cpu().numpy().astype(float)
        answers, truth = decode_angle(outputs, q), sum_mod(terms, q)
        metrics = {
            "tau_1": tau_accuracy(answers, truth, q, 0.01),
            "tau_05": tau_accuracy(answers, truth, q, 0.005),
            "exact": tau_accuracy(answers, truth, q, 0),
            "mse": float(np.square(outputs - encode_angle(truth, q)).sum(-1).mean()),
            "radius": float(np.linalg.norm(outputs, axis=-1).mean()),
        }
        details = {
            "outputs": outputs[:_OUTPUTS_KEPT].round(3).tolist(),
            "true_turns": (truth[:_OUTPUTS_KEPT] / q).round(4).tolist(),
        }
        return Evaluation(metrics, details)
