"""Toy learning with errors: learn b = a·s + e mod q, and read the binary secret s off the network."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn

from arith_core.modular.angles import encode_angle, regularised_loss
from arith_core.modular.config import SCALES, TINY
from arith_core.modular.model import ResidueModel, predict
from arith_core.modular.samplers import LARGEST_Q
from arith_core.modular.scoring import circle_distance, score, sum_mod
from arith_core.modular.task import VALIDATION_SIZE, ResidueBatch
from arith_core.training import Config, Evaluation, Task, random_stream

Residues = NDArray[np.int64]
_PROBES = 64
# As shares of q. A wrong guess leaves uniform residuals, whose root mean square is at least 0.27.
_LARGEST_NOISE, _SMALL_RESIDUAL = 0.1, 0.15

_LAPTOP: dict[str, Any] = SCALES["laptop"] | TINY | {"n_layers": 2, "n_heads": 2, "steps": 1000, "cooldown": 0.4}
_SCALES = {
    "smoke": SCALES["smoke"] | {"n_terms": 4, "weight": 2, "n_checks": 5},
    "quick": _LAPTOP | {"n_terms": 8, "weight": 2, "steps": 500},
    "laptop": _LAPTOP | {"n_terms": 32, "weight": 2},
    "paper": SCALES["paper"] | {"n_terms": 64, "weight": 6, "steps": 4_000_000, "warmup": 0.00025},
}
del _SCALES["paper"]["train_size"]


class LweConfig(Config):
    study: ClassVar = "lwe"
    scales: ClassVar = _SCALES

    n_terms: int = Field(ge=1, le=4096)
    weight: PositiveInt  # ones in the secret
    q: int = Field(default=257, ge=2, le=LARGEST_Q)
    noise: float = Field(default=0.0, ge=0)  # standard deviation of e, before rounding
    secret_seed: int = Field(default=0, ge=0, lt=2**32)
    alpha: float = Field(default=1e-2, ge=0)
    test_size: int = Field(default=10_000, ge=100)  # on fewer samples a wrong secret could pass the check

    @model_validator(mode="after")
    def _secret_fits(self) -> Self:
        if self.weight > self.n_terms:
            raise ValueError(f"weight={self.weight} is more than n_terms={self.n_terms}")
        if self.noise > _LARGEST_NOISE * self.q:
            raise ValueError(f"noise={self.noise:g} is over a tenth of q={self.q}, too much to check a secret")
        return self

    def task(self) -> "LweTask":
        return LweTask(self)


def sensitivities(model: nn.Module, a: Residues, q: int) -> NDArray[np.float64]:
    """For each coordinate, how far the output moves, on average, when q/2 is added to it."""
    before = predict(model, encode_angle(a, q))
    shifts = q // 2 * np.eye(a.shape[1], dtype=np.int64)
    moves = [predict(model, encode_angle((a + shift) % q, q)) - before for shift in shifts]
    return np.asarray(np.linalg.norm(moves, axis=-1).mean(axis=1))


def residual(a: Residues, b: Residues, support: Residues, q: int) -> float:
    """The root mean square of b − a·s around the circle, as a share of q, for the s with ones at `support`."""
    return float(np.sqrt(np.square(circle_distance(b, sum_mod(a[:, support], q), q) / q).mean()))


class LweTask(Task[ResidueModel, ResidueBatch]):
    def __init__(self, config: LweConfig) -> None:
        self.config = config
        self.support = np.sort(random_stream("secret", config.secret_seed).permutation(config.n_terms)[: config.weight])

    def build_model(self) -> ResidueModel:
        return ResidueModel(self.config.architecture(), n_positions=self.config.n_terms)

    def samples(self, rng: np.random.Generator, size: int) -> tuple[Residues, Residues]:
        config = self.config
        a = rng.integers(config.q, size=(size, config.n_terms))
        errors = np.rint(rng.normal(0, config.noise, size)).astype(np.int64) % config.q
        return a, (sum_mod(a[:, self.support], config.q) + errors) % config.q

    def batches(self, step: int) -> list[ResidueBatch]:
        samples = self.samples(random_stream("train", self.config.seed, step), self.config.batch_size)
        return [ResidueBatch(*(torch.from_numpy(encode_angle(part, self.config.q)) for part in samples))]

    def loss(self, model: ResidueModel, batch: ResidueBatch) -> Tensor:
        return regularised_loss(model(batch.terms), batch.target, self.config.alpha)

    def validate(self, model: ResidueModel) -> dict[str, float]:
        return self._attack(model, "validation", min(VALIDATION_SIZE, self.config.test_size)).metrics

    def evaluate(self, model: ResidueModel) -> Evaluation:
        return self._attack(model, "test", self.config.test_size)

    def _attack(self, model: ResidueModel, part: Literal["validation", "test"], size: int) -> Evaluation:
        """The guess and its check use only the network, the samples and the weight. `recovered` is the truth."""
        q = self.config.q
        a, b = self.samples(random_stream(part), size)
        moves = sensitivities(model, a[:_PROBES], q)
        guess = np.sort(np.argsort(-moves, kind="stable")[: self.config.weight])
        metrics, details = score(predict(model, encode_angle(a, q)), b, q)
        metrics["residual"] = residual(a, b, guess, q)
        metrics["accepted"] = float(metrics["residual"] < _SMALL_RESIDUAL)
        metrics["recovered"] = float(np.array_equal(guess, self.support))
        found = {"sensitivities": moves.round(5).tolist(), "guess": guess.tolist(), "secret": self.support.tolist()}
        return Evaluation(metrics, {**details, **found})
