"""Sums and other functions mod q: the settings, their scales, and the task that trains and scores a network on them."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple, Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from scipy.special import softmax
from torch import Tensor
from torch.nn import functional

from arith_core.modular.angles import decode_angle, encode_angle, regularised_loss
from arith_core.modular.audit import may_overlap, share_trained_on, target_notes
from arith_core.modular.auxiliary import AuxiliaryModel, mixed_labels, on_both_circles
from arith_core.modular.curriculum import Mix, StageCounts, Switch, draw_stage, grown_size
from arith_core.modular.functions import Function, Problem
from arith_core.modular.logarithms import has_logarithms
from arith_core.modular.merged import Copies, MergedBatch, merged_batches
from arith_core.modular.model import ResidueModel, predict, start_small
from arith_core.modular.samplers import LARGEST_Q, Residues, Sampler
from arith_core.modular.scoring import best_constant, score, tau_accuracy
from arith_core.modular.split import MOST_PROBLEMS, Split
from arith_core.modular.vernier import VOTES, Vernier, exact_products, exact_sums
from arith_core.nn import Architecture
from arith_core.training import Config, Evaluation, Task
from arith_core.training.config import Workload, scale_table
from arith_core.training.plugins import Plugin
from arith_core.training.streams import held_out_stream, random_stream, training_stream
from arith_guess.errors import UserError

VALIDATION_SIZE = 1000
_SPARSE_SIZE = 200
_MOST_TOKENS = 2**20
_LOGITS_AT_ONCE = 2**24
_PROBLEMS_PER_PART = 20_000


class ModularConfig(Config):
    """The settings of a sum, or of another function, mod q. docs/settings.md explains each."""

    study: ClassVar = "modular"
    test_settings: ClassVar = frozenset({"test_size", "n_terms", "q", "vernier", "vernier_base"})

    # The problem.
    n_terms: int = Field(default=16, ge=1, le=4096)
    q: int = Field(default=257, ge=2, le=LARGEST_Q)
    function: Function | Plugin = "sum"
    inner_power: int = Field(default=1, ge=1, le=100)  # j and k in (Σ a_i^j)² + a_1^k
    first_power: int = Field(default=1, ge=1, le=100)
    test_size: PositiveInt = 10_000
    score_sparse: bool = False  # the learning curve also scores problems with each count n of non-fillers, as tau_10_n

    # The training data.
    sampler: Sampler | Plugin = "inv_sqrt"
    filler: int = Field(default=0, ge=0)
    train_size: PositiveInt | None = None  # None: every example is fresh
    micro_batches: PositiveInt = 1  # above 1, each problem's fillers share a token: the same gradient, for less work

    # The paper's baseline, which takes the sampler's place.
    curriculum: Mix | None = None  # what follows the easy problems
    switch_share: float | None = Field(default=None, gt=0, lt=1)
    switch_loss: PositiveFloat | None = None
    stage_counts: StageCounts = "inv_sqrt"  # the sampler whose problems the stages divide between them

    # The network and its loss.
    embedding: Literal["angular", "token"] = "angular"
    output: Literal["angular", "token"] = "angular"  # token: cross-entropy over the q answers
    pool_token_output: bool = False  # False: a token output reads all positions side by side, as the authors' does
    alpha: float = Field(default=1e-4, ge=0)  # weight of the loss's regulariser
    loss: Plugin | None = None  # None: the paper's, or cross-entropy for a token output

    # Where the authors' network differs from a stock transformer. `paper` scale makes their choices.
    block_biases: bool = True
    final_norm: bool = True
    small_start: bool = False  # first weights from N(0, 0.02), so that the first outputs lie near the origin

    # Past the paper.
    grow_from: PositiveInt | None = None  # N at the first step; it reaches n_terms halfway
    train_fraction: float | None = Field(default=None, gt=0, lt=1)  # of all problems; the others are held out
    auxiliary: bool = False  # some labels are the sum mod Kq
    auxiliary_factor: int = Field(default=6, ge=2, le=1000)  # K
    auxiliary_share: float = Field(default=0.3, gt=0, lt=1)  # of the labels
    vernier: bool = False  # the final evaluation also decodes exact sums and, where q allows, products
    vernier_base: int = Field(default=8, ge=2, le=1000)  # a smaller one takes more passes, and forgives larger errors

    # Up to `full` the network is narrow and deep: at equal cost that gave the most precise angles. Their error is
    # mostly the optimizer's own noise, which SOAP, many small steps and a long tail of low rates each lower.
    # `full_extended` is the paper's longest sum at its largest modulus. `grokking` follows Power et al. (2022).
    scales: ClassVar = scale_table(
                           "smoke", "quick", "laptop", "full",      "headline", "paper",    "full_extended", "grokking",
        n_terms=          (3,       ...,     ...,      ...,         ...,        ...,        128,             2),
        q=                (...,     ...,     ...,      ...,         ...,        ...,        974269,          97),
        n_layers=         (2,       3,       5,        5,           4,          4,          5,               1),
        n_heads=          (4,       4,       4,        2,           4,          4,          2,               4),
        d_model=          (32,      48,      48,       48,          128,        256,        48,              64),
        d_mlp=            (64,      96,      96,       96,          512,        1024,       96,              256),
        steps=            (150,     2000,    4000,     26_000,      12_000,     400_000,    40_000,          2500),
        batch_size=       (64,      128,     128,      48,          1024,       250,        48,              512),
        micro_batches=    (...,     ...,     ...,      ...,         ...,        ...,        3,               ...),
        optimizer=        ("muon",  "muon",  "muon",   "soap",      "muon",     "adamw",    "soap",          "adamw"),
        lr=               (3e-3,    3e-3,    3e-3,     2e-3,        2e-3,       3e-5,       2e-3,            3e-3),
        weight_decay=     (0.05,    0.05,    0.05,     0.01,        0.05,       0.1,        0.01,            1.0),
        clip=             (...,     ...,     ...,      0.3,         ...,        None,       0.3,             ...),
        schedule=         (...,     ...,     ...,      "one_cycle", ...,        "cosine",   "one_cycle",     ...),
        warmup=           (...,     ...,     ...,      ...,         ...,        2.5e-3,     ...,             2e-3),
        cooldown=         (...,     0.9,     0.9,      0.9,         0.9,        ...,        0.9,             0.0),
        n_checks=         (...,     ...,     ...,      ...,         ...,        200,        ...,             50),
        score_training=   (...,     ...,     ...,      ...,         ...,        ...,        ...,             True),
        block_biases=     (...,     ...,     ...,      ...,         ...,        False,      ...,             ...),
        final_norm=       (...,     ...,     ...,      ...,         ...,        False,      ...,             ...),
        small_start=      (...,     ...,     ...,      ...,         ...,        True,       ...,             ...),
        train_size=       (...,     ...,     ...,      ...,         ...,        10_000_000, ...,             ...),
        pool_token_output=(...,     ...,     ...,      ...,         ...,        ...,        ...,             True),
        grow_from=        (...,     ...,     ...,      ...,         ...,        ...,        4,               ...),
        vernier=          (...,     ...,     ...,      ...,         ...,        ...,        True,            ...),
        vernier_base=     (...,     ...,     ...,      ...,         ...,        ...,        4,               ...),
        sampler=          (...,     ...,     ...,      ...,         ...,        ...,        ...,             "default"),
        train_fraction=   (...,     ...,     ...,      ...,         ...,        ...,        ...,             0.4),
        embedding=        (...,     ...,     ...,      ...,         ...,        ...,        ...,             "token"),
        output=           (...,     ...,     ...,      ...,         ...,        ...,        ...,             "token"),
        test_size=        (500,     ...,     ...,      ...,         ...,        ...,        ...,             ...),
    )  # fmt: skip
    # At `full` scale, the steps for each N up to this. A longer sum is longer on its plateau, and a step costs more.
    _full_steps: ClassVar = {16: 26_000, 32: 22_000, 64: 64_000, 128: 40_000}

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """At full scale, the budget is the one for `n_terms`."""
        n_terms = settings.get("n_terms")
        if scale == "full" and isinstance(n_terms, int):
            fitting = next((largest for largest in cls._full_steps if n_terms <= largest), max(cls._full_steps))
            settings = {"steps": cls._full_steps[fitting]} | settings
        return super().at(scale, **settings)

    @classmethod
    def small(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """As `at`, but for wide grids: at quick and laptop scale, a network and budget of a tenth of the cost."""
        if scale in ("quick", "laptop"):
            network = {"n_layers": 4, "n_heads": 2, "d_model": 32, "d_mlp": 64}
            budget = {"steps": 1500, "batch_size": 64, "lr": 1e-2, "n_checks": 10}
            settings = network | budget | settings
        return cls.at(scale, **settings)

    @property
    def problem(self) -> Problem:
        return Problem(self.function, self.n_inputs, self.q, self.filler, self.inner_power, self.first_power)

    @property
    def n_inputs(self) -> int:
        return self.n_terms * (2 if self.function == "scalar_product" else 1)

    @property
    def pools(self) -> bool:
        return self.output == "angular" or self.pool_token_output

    def idle_settings(self) -> set[str]:
        in_use = {"stage_counts": self.curriculum is not None, "pool_token_output": self.output == "token"}
        in_use |= dict.fromkeys(["auxiliary_factor", "auxiliary_share"], self.auxiliary)
        return {name for name, is_used in in_use.items() if not is_used}

    def architecture(self, **choices: Any) -> Architecture:
        own = {"bias": self.block_biases, "norm_bias": self.block_biases, "final_norm": self.final_norm}
        return super().architecture(**own | choices)

    def workload(self) -> Workload:
        return Workload.of_equal_problems(self.n_inputs, self.test_size)

    def task(self) -> "ModularTask":
        return ModularTask(self)

    @model_validator(mode="before")
    @classmethod
    def _products_are_filled_with_one(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {"filler": 1, **settings} if settings.get("function") == "product" else settings

    @model_validator(mode="after")
    def _inputs_fit(self) -> Self:
        if self.filler >= self.q:
            raise ValueError(f"filler={self.filler} is not a residue mod q={self.q}")
        if self.function == "product" and (self.filler == 0 or self.q == 2):
            raise ValueError("a product has non-zero factors, so it needs a filler of at least 1 and q of at least 3")
        if self.function != "asymmetric" and (self.inner_power, self.first_power) != (1, 1):
            raise ValueError("inner_power and first_power belong to function=asymmetric")
        if "token" in (self.embedding, self.output) and self.q > _MOST_TOKENS:
            raise ValueError(f"q={self.q} is too large for a token for each residue; the limit is 2^20")
        return self

    @model_validator(mode="after")
    def _training_data_fits(self) -> Self:
        n_thresholds = (self.switch_share is not None) + (self.switch_loss is not None)
        if n_thresholds != (self.curriculum is not None):
            raise ValueError("a curriculum goes with exactly one of switch_share and switch_loss")
        if self.curriculum and (self.n_terms < 2 or self.sampler != "inv_sqrt" or self.grow_from):
            raise ValueError("a curriculum draws its own problems: it needs n_terms >= 2, and no sampler or grow_from")
        if (self.curriculum or self.grow_from) and self.function != "sum":
            raise ValueError("curriculum and grow_from need function=sum")
        can_merge = self.problem.is_symmetric and self.pools and not (self.curriculum or self.dropout)
        if self.micro_batches > 1 and not can_merge:
            raise ValueError(
                "micro_batches merges fillers: it needs a pooled sum or product, and no curriculum or dropout"
            )
        return self

    @model_validator(mode="after")
    def _extensions_fit(self) -> Self:
        if self.grow_from and (self.grow_from > self.n_terms or self.train_size or not self.pools):
            raise ValueError(f"grow_from must be at most n_terms={self.n_terms}, and needs fresh examples and pooling")
        if self.train_fraction and self.q**self.n_inputs > MOST_PROBLEMS:
            raise ValueError(f"train_fraction lists all q^N problems, so there may be at most {MOST_PROBLEMS:,}")
        draws_otherwise = self.train_size or self.curriculum or self.grow_from or callable(self.sampler)
        if self.train_fraction and (draws_otherwise or self.micro_batches > 1):
            raise ValueError(
                "train_fraction takes no train_size, curriculum, grow_from, micro_batches or sampler of your own"
            )
        is_a_sum_of_angles = (self.function, self.embedding, self.output) == ("sum", "angular", "angular")
        if (self.vernier or self.auxiliary) and not is_a_sum_of_angles:
            name = "vernier decoding" if self.vernier else "an auxiliary modulus"
            raise ValueError(f"{name} needs function=sum, with an angular embedding and output")
        if self.auxiliary and (self.vernier or self.curriculum or self.micro_batches > 1):
            raise ValueError("an auxiliary modulus takes no vernier, curriculum or micro_batches")
        if self.auxiliary and self.auxiliary_factor * self.q > LARGEST_Q:
            raise ValueError("auxiliary_factor times q must be at most 2^62")
        return self


class ResidueBatch(NamedTuple):
    terms: Tensor  # points [batch, seq, 2] or tokens [batch, seq]
    target: Tensor  # points [batch, 2] or tokens [batch]


class ModularTask(Task[ResidueModel, Any]):
    """It trains on any sampler, and tests on uniform problems."""

    def __init__(self, config: ModularConfig) -> None:
        self.config, self.problem = config, config.problem
        self.split: Split | None = None
        if config.train_fraction:
            self.split = Split(self.problem, config.train_fraction, cast(Sampler, config.sampler))

    @property
    def merges_fillers(self) -> bool:
        """A GPU is better off with one plain batch, and fused attention."""
        return self.config.micro_batches > 1 and self.training_device.type != "cuda"

    def build_model(self) -> ResidueModel:
        config = self.config
        if config.auxiliary:
            model: ResidueModel = AuxiliaryModel(config.architecture())
        else:
            model = ResidueModel(
                config.architecture(),
                input_tokens=config.q if config.embedding == "token" else None,
                output_tokens=config.q if config.output == "token" else None,
                n_positions=None if self.problem.is_symmetric else config.n_inputs,
                side_by_side=None if config.pools else config.n_inputs,
            )
        if config.small_start:
            start_small(model, config.n_layers)
        if self.merges_fillers:
            model.body.positions = Copies()
        if config.curriculum:
            after_steps = round(config.switch_share * config.steps) if config.switch_share else None
            model.add_module("switch", Switch(after_steps, config.switch_loss))
        return model

    # Training.

    def batches(self, step: int) -> list[ResidueBatch] | list[MergedBatch]:
        config = self.config
        if config.curriculum:
            return [self._both_stages(step, config.curriculum)]
        terms = self.training_terms(step)  # [batch, n_inputs]
        if self.merges_fillers:
            return merged_batches(terms, config.filler, config.micro_batches, self.as_batch)
        if config.auxiliary:
            rng = random_stream("shuffle", config.seed, step)
            labels = mixed_labels(rng, terms, config.q, config.auxiliary_factor, config.auxiliary_share)
            return [ResidueBatch(torch.from_numpy(self.inputs(terms)), torch.from_numpy(self.inputs(labels)))]
        return [self.as_batch(terms)]

    def training_terms(self, step: int) -> Residues:
        config, problem = self.config, self.problem
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        if self.split:
            return self.split.draw(rng, config.batch_size)
        if config.grow_from:
            problem = replace(problem, n_inputs=grown_size(config.grow_from, config.n_terms, step, config.steps))
        return problem.draw(rng, config.sampler, config.batch_size)

    def _both_stages(self, step: int, mix: Mix) -> ResidueBatch:
        """On a new second axis, since the stage can depend on the loss so far."""
        config = self.config
        rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        easy = self.as_batch(draw_stage(rng, "easy", config.batch_size, self.problem, config.stage_counts))
        later = self.as_batch(draw_stage(rng, mix, config.batch_size, self.problem, config.stage_counts))
        return ResidueBatch(torch.stack([easy.terms, later.terms], 1), torch.stack([easy.target, later.target], 1))

    def as_batch(self, terms: Residues) -> ResidueBatch:
        target = self._encode(self.problem.answers(terms), self.config.output)
        return ResidueBatch(torch.from_numpy(self.inputs(terms)), torch.from_numpy(target))

    def inputs(self, terms: Residues) -> NDArray[np.float32] | Residues:
        if self.config.auxiliary:
            return on_both_circles(terms, self.config.q, self.config.auxiliary_factor)
        return self._encode(terms, self.config.embedding)

    def _encode(self, values: Residues, form: str) -> NDArray[np.float32] | Residues:
        q = self.config.q
        if form == "token":
            return values
        # With fewer residues than values, it is quicker to encode each residue once.
        return encode_angle(np.arange(q), q).take(values % q, axis=0) if q < values.size else encode_angle(values, q)

    def loss(self, model: ResidueModel, batch: ResidueBatch | MergedBatch) -> Tensor:
        if isinstance(model, AuxiliaryModel):  # each circle counts as a point of its own
            return self.output_loss(model.both_points(batch.terms).reshape(-1, 2), batch.target.reshape(-1, 2))
        if isinstance(batch, MergedBatch):
            return self.output_loss(model(batch.terms, batch.ids), batch.target) * batch.share[0]
        if self.config.curriculum:
            batch = ResidueBatch(*map(cast(Switch, model.switch).choose, batch))
        return self.output_loss(model(batch.terms), batch.target)

    def output_loss(self, output: Tensor, target: Tensor) -> Tensor:
        if self.config.loss is not None:
            own: Tensor = self.config.loss(output, target).mean()
            return own
        if self.config.output == "token":
            return functional.cross_entropy(output, target)
        return regularised_loss(output, target, self.config.alpha)

    def after_step(self, model: ResidueModel, loss: Tensor) -> None:
        if self.config.curriculum:
            cast(Switch, model.switch).observe(loss)

    # Scoring.

    def validate(self, model: ResidueModel) -> dict[str, float]:
        terms = self.held_out_terms("validation", min(VALIDATION_SIZE, self.config.test_size))
        metrics = self._score(model, terms).metrics
        for count in range(1, self.config.n_inputs + 1) if self.config.score_sparse else ():
            sparse = terms[:_SPARSE_SIZE].copy()
            sparse[:, count:] = self.config.filler
            metrics[f"tau_10_{count}"] = tau_accuracy(
                self.answers(model, sparse), self.problem.answers(sparse), self.config.q, 0.1
            )
        return metrics

    def score_training(self, model: ResidueModel) -> dict[str, float]:
        if self.split:
            terms = self.split.parts["train"]
        else:
            first_steps = range(math.ceil(VALIDATION_SIZE / self.config.batch_size))
            terms = np.concatenate([self.training_terms(step) for step in first_steps])
        return self._score(model, terms[:VALIDATION_SIZE]).metrics

    def evaluate(self, model: ResidueModel) -> Evaluation:
        config = self.config
        terms = self.held_out_terms("test", config.test_size)
        metrics, details = self._score(model, terms)
        if config.function != "sum":
            metrics["constant"] = best_constant(self.problem.answers(terms), config.q, 0.01)
        if config.vernier:
            metrics |= self._exact_answers(model, terms)
        if config.curriculum:
            metrics["easy_share"] = cast(Switch, model.switch).easy_steps.item() / config.steps
        return Evaluation(metrics, details)

    def held_out_terms(self, part: Literal["validation", "test"], size: int) -> Residues:
        """Always uniform, and the same problems for every seed and sampler."""
        if self.split is None:
            return self.problem.draw(held_out_stream(part, self.test_seed), "default", size)
        if self.test_seed is not None:
            raise UserError("a split has no fresh problems for a test seed: all that were held out are tested")
        return self.split.parts[part][:size]

    def answers(self, model: ResidueModel, terms: Residues) -> Residues:
        outputs = predict(model, self.inputs(terms))
        return outputs.argmax(-1) if self.config.output == "token" else decode_angle(outputs, self.config.q)

    def _score(self, model: ResidueModel, terms: Residues) -> Evaluation:
        config = self.config
        inputs = self.inputs(terms)
        truth = self.problem.answers(terms)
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

    def _exact_answers(self, model: ResidueModel, terms: Residues) -> dict[str, float]:
        """On the sums of `terms`, without and with votes; and where q allows, on as many products."""
        q, vernier = self.config.q, Vernier(model, self.config.n_terms, self.config.vernier_base)
        measures = {
            "vernier_sum": partial(exact_sums, vernier, terms, q),
            "voted_sum": partial(exact_sums, replace(vernier, votes=VOTES), terms, q),
        }
        if has_logarithms(q):
            # No zero factors, which would be answered without the network.
            factors = held_out_stream("test", self.test_seed).integers(1, q, size=terms.shape)
            measures["vernier_product"] = partial(exact_products, vernier, factors, q)
        accuracies = self.scorecard.each("exact answers", list(measures.values()), lambda measure: measure())
        return dict(zip(measures, accuracies, strict=True))

    def audit(self) -> list[str]:
        config, problem, notes = self.config, self.problem, []
        scores_as_usual = type(self).evaluate is ModularTask.evaluate and "evaluate" not in vars(self)
        if config.own_code() and scores_as_usual and (config.micro_batches == 1 or not config.filler):
            terms, target, *_ = self.batches(0)[0]
            notes += target_notes(problem, terms, target)
        if config.train_size and not config.curriculum and may_overlap(problem, config.train_size, config.test_size):
            steps = range(min(config.steps, math.ceil(config.train_size / config.batch_size)))
            test = self.held_out_terms("test", config.test_size)
            if share := share_trained_on(problem, test, map(self.training_terms, steps)):
                notes.append(f"{share:.1%} of the test problems are in the training set; train_fraction splits them")
        return notes


def model_input(config: ModularConfig, terms: ArrayLike) -> Tensor:
    """For one problem's terms, or a list of problems: `model(model_input(config, [5, 9, 200]))`."""
    residues = np.atleast_2d(np.asarray(terms, dtype=object) % config.q).astype(np.int64)  # [problems, terms]
    takes_any_count = config.problem.is_symmetric and config.pools
    if residues.ndim != 2 or not (takes_any_count or residues.shape[1] == config.n_inputs):
        raise UserError(f"this network takes problems of {config.n_inputs} terms, not of shape {residues.shape}")
    return torch.from_numpy(ModularTask(config).inputs(residues))
