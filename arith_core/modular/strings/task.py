"""The string tasks' settings and scales. A sampler draws the lengths in training, and the test is on the longest."""

from collections import Counter
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from arith_core.modular.model import start_small
from arith_core.modular.samplers import Sampler, count_distribution
from arith_core.modular.scoring import circle_distance, tolerance
from arith_core.modular.strings.model import AngularDecoder, Decoder, SymbolDecoder
from arith_core.modular.strings.problems import EOS, Example, Problem, Tokens, Writer, as_text
from arith_core.nn import Architecture
from arith_core.training import Config, Evaluation, Task, random_stream
from arith_core.training.batches import device_of, tokens_per_pass
from arith_core.training.config import Workload, scale_table
from arith_core.training.streams import held_out_stream

_VALIDATION_SIZE = 200
_TOKENS_PER_PASS = 8192


class StringsConfig(Config):
    """The settings of the string tasks. docs/settings.md explains each."""

    study: ClassVar = "strings"

    test_settings: ClassVar = frozenset({"test_size", "length"})

    problem: Problem = "copy"
    length: int = Field(ge=1, le=4096)  # the longest, at which the test is
    q: int = Field(default=32, ge=2, le=2**20)  # symbols, or the polynomials' modulus
    sampler: Sampler = "inv_sqrt"
    kept: PositiveInt = 16  # selective_copy: the symbols among the junk
    degree: int = Field(default=1, ge=0, le=4096)  # polynomial_sum
    alpha: float = Field(default=1e-4, ge=0)
    test_size: PositiveInt = 10_000

    # Where the authors' network differs from a stock transformer. `paper` scale makes their choices.
    block_biases: bool = True
    final_norm: bool = True
    small_start: bool = False  # first weights from N(0, 0.02), so that the first outputs lie near the origin

    scales: ClassVar = scale_table(
                      "smoke", "quick", "laptop", "full",      "paper",
        length=      (3,       8,       16,       64,          256),
        n_layers=    (2,       2,       2,        2,           4),
        n_heads=      4,
        d_model=     (32,      32,      32,       64,          256),
        d_head=      (16,      16,      16,       16,          ...),
        d_mlp=       (64,      64,      64,       64,          1024),
        steps=       (150,     400,     1500,     3000,        400_000),
        batch_size=  (32,      64,      64,       32,          250),
        optimizer=   ("muon",  "muon",  "muon",   "soap",      "adamw"),
        lr=          (3e-3,    3e-3,    3e-3,     3e-3,        3e-5),
        weight_decay=(0.05,    0.05,    0.05,     0.01,        0.1),
        clip=        (...,     ...,     ...,      0.3,         None),
        schedule=    (...,     ...,     ...,      "one_cycle", "cosine"),
        warmup=      (...,     ...,     ...,      ...,         2.5e-3),
        cooldown=    (...,     ...,     ...,      0.9,         ...),
        n_checks=    (5,       10,      10,       10,          200),
        block_biases=(...,     ...,     ...,      ...,         False),
        final_norm=  (...,     ...,     ...,      ...,         False),
        small_start= (...,     ...,     ...,      ...,         True),
        test_size=   (200,     1000,    ...,      2000,        ...),
    )  # fmt: skip
    # The paper's longest strings. A step of `long_copy` scores as many tokens as one of `full`.
    scales["long_copy"] = scales["full"] | {"problem": "copy", "length": 256, "batch_size": 8}
    scales["long_recall"] = scales["full"] | {"problem": "recall", "length": 64, "q": 256}
    scales["long_recall"] |= {"n_heads": 1, "d_head": 128, "steps": 6000, "batch_size": 64, "lr": 1e-3}
    # What some problems change at `full` scale. Each coefficient of a polynomial is a sum of angles, so it takes the
    # network of the plain sums. RoPE turns most of a head's dimensions too fast to match a distant key, so recall takes
    # a wide head, which has more slow ones.
    _full_by_problem: ClassVar = scale_table(
                     "polynomial_sum", "recall", "parity",
        length=     (16,               32,       ...),
        q=          (3329,             64,       2),
        n_layers=   (5,                ...,      ...),
        n_heads=    (2,                2,        ...),
        d_model=    (48,               ...,      ...),
        d_head=     (None,             64,       ...),
        d_mlp=      (96,               ...,      ...),
        steps=      (28_000,           ...,      8000),
        batch_size= (48,               64,       ...),
        lr=         (2e-3,             ...,      ...),
        n_checks=   (20,               ...,      ...),
    )  # fmt: skip

    @model_validator(mode="after")
    def _problem_fits(self) -> Self:
        n_keys = {"recall": self.q // 2, "multi_hop": self.q}  # recall keeps the upper half for its values
        if n_keys.get(self.problem, self.length) < self.length:
            raise ValueError(f"{self.problem} needs {self.length} different keys, and q={self.q} has too few")
        self._check_rotary()
        return self

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """At full scale, some problems have a network, a size and a budget of their own."""
        if scale == "full":
            settings = cls._full_by_problem.get(str(settings.get("problem")), {}) | settings
        return super().at(scale, **settings)

    def architecture(self, **choices: Any) -> Architecture:
        own = {"bias": self.block_biases, "norm_bias": self.block_biases, "final_norm": self.final_norm}
        return super().architecture(**own | choices)

    def example(self, rng: np.random.Generator) -> tuple[str, str]:
        """A training prompt and its answer, as text."""
        ((prompt, answer),) = draw_examples(rng, self, 1, self.sampler)
        return as_text(prompt), as_text(answer)

    def workload(self) -> Workload:
        return Workload.of_equal_problems(2 * self.length, self.test_size)

    def task(self) -> "StringsTask":
        return StringsTask(self)


class StringBatch(NamedTuple):
    tokens: Tensor  # [batch, seq], padded on the right
    targets: Tensor  # the next tokens
    scored: Tensor  # True where the target belongs to the answer


def draw_examples(rng: np.random.Generator, config: StringsConfig, size: int, sampler: Sampler) -> list[Example]:
    """`default` always takes the longest."""
    if sampler == "default":
        lengths = np.full(size, config.length)
    else:
        lengths = rng.choice(config.length + 1, size, p=count_distribution(sampler, config.length, config.q))
    writer = Writer(config.q, config.kept, config.degree)
    return [writer.write(config.problem, rng, length) for length in lengths.tolist()]


def all_within(written: Tokens, truth: Tokens, q: int, slack: int) -> NDArray[np.bool_]:
    """For each row: are the markers right, and is every residue within `slack` around the circle?"""
    both_residues = (written >= 0) & (truth >= 0)
    close = both_residues & (circle_distance(written, truth, q) <= slack)
    return np.asarray((close | (written == truth)).all(axis=1))


class StringsTask(Task[Decoder, StringBatch]):
    def __init__(self, config: StringsConfig) -> None:
        self.config = config
        self.angular = config.problem.startswith("polynomial")

    def build_model(self) -> Decoder:
        config = self.config
        arch = config.architecture(causal=True)
        model = AngularDecoder(arch, config.q, config.alpha) if self.angular else SymbolDecoder(arch, config.q)
        if config.small_start:
            start_small(model, config.n_layers)
        return model

    def batches(self, step: int) -> list[StringBatch]:
        config = self.config
        examples = draw_examples(random_stream("train", config.seed, step), config, config.batch_size, config.sampler)
        longest = max(len(prompt) + len(answer) for prompt, answer in examples)
        tokens = np.full((len(examples), longest), EOS)
        scored = np.zeros(tokens.shape, dtype=bool)
        for row, (prompt, answer) in enumerate(examples):
            end = len(prompt) + len(answer)
            tokens[row, : len(prompt)] = prompt
            tokens[row, len(prompt) : end] = answer
            scored[row, len(prompt) : end] = True
        parts = tokens[:, :-1], tokens[:, 1:], scored[:, 1:]
        return [StringBatch(*map(torch.from_numpy, parts))]

    def loss(self, model: Decoder, batch: StringBatch) -> Tensor:
        if batch.tokens.is_cpu:
            # Most tokens are prompt, whose outputs are not needed. A GPU would have to wait to learn which they are.
            answers = batch.scored.flatten().nonzero().squeeze(1)
            return model.losses(model(batch.tokens, only=answers), batch.targets.flatten()[answers]).mean()
        losses = model.losses(model(batch.tokens), batch.targets)  # [batch, seq]
        return (losses * batch.scored).sum() / batch.scored.sum()

    def piece(self, batch: StringBatch, index: int, count: int) -> tuple[StringBatch, float]:
        """A piece weighs by its share of the scored tokens, and not of the rows."""
        part, weight = super().piece(batch, index, count)
        return part, float(part.scored.sum() / batch.scored.sum()) if weight else 0.0

    def validate(self, model: Decoder) -> dict[str, float]:
        metrics = self._score(model, "validation", min(_VALIDATION_SIZE, self.config.test_size))
        return {"solved": metrics["solved"]}

    def evaluate(self, model: Decoder) -> Evaluation:
        return Evaluation(self._score(model, "test", self.config.test_size))

    def _score(self, model: Decoder, part: Literal["validation", "test"], size: int) -> dict[str, float]:
        q = self.config.q
        examples = draw_examples(held_out_stream(part, self.test_seed), self.config, size, "default")
        prompts = torch.from_numpy(np.stack([example.prompt for example in examples]))
        truth = np.stack([example.answer for example in examples])

        chunk_size = max(1, tokens_per_pass(model, _TOKENS_PER_PASS) // prompts.shape[1])
        chunks = torch.split(prompts.to(device_of(model)), chunk_size)
        watched = self.scorecard.watched("the test problems", chunks)
        written = torch.cat([model.generate(chunk, truth.shape[1]) for chunk in watched]).cpu().numpy()

        slack = tolerance(q, 0.01) if self.angular else 0
        ((commonest, _),) = Counter(map(tuple, truth.tolist())).most_common(1)
        return {
            "solved": float(all_within(written, truth, q, slack).mean()),
            "constant": float(all_within(np.array([commonest]), truth, q, slack).mean()),
        }
