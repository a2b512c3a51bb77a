"""Training on lengths that a sampler draws, and testing on the longest."""

from collections import Counter
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arith_core.modular.samplers import count_distribution
from arith_core.modular.scoring import circle_distance, tolerance
from arith_core.modular.strings.model import AngularDecoder, Decoder, SymbolDecoder
from arith_core.modular.strings.problems import EOS, Example, Tokens, write_example
from arith_core.training.task import Evaluation, Task, device_of, random_stream

if TYPE_CHECKING:
    from arith_core.modular.strings.config import StringsConfig

_VALIDATION_SIZE = 200
_TOKENS_PER_PASS = 8192


class StringBatch(NamedTuple):
    tokens: Tensor  # [batch, seq], padded on the right
    targets: Tensor  # the next tokens
    scored: Tensor  # True where the target belongs to the answer


def draw_examples(rng: np.random.Generator, config: "StringsConfig", size: int) -> list[Example]:
    """`default` always takes the longest."""
    if config.sampler == "default":
        lengths = np.full(size, config.length)
    else:
        lengths = rng.choice(config.length + 1, size, p=count_distribution(config.sampler, config.length, config.q))
    return [write_example(rng, config, length) for length in lengths.tolist()]


def all_within(written: Tokens, truth: Tokens, q: int, slack: int) -> Tokens:
    """For each row: are the markers right, and is every residue within `slack` around the circle?"""
    close = (circle_distance(written, truth, q) <= slack) & (written >= 0) & (truth >= 0)
    return np.asarray((close | (written == truth)).all(axis=1))


class StringsTask(Task[Decoder, StringBatch]):
    def __init__(self, config: "StringsConfig") -> None:
        self.config = config
        self.angular = config.problem.startswith("polynomial")

    def build_model(self) -> Decoder:
        config, arch = self.config, self.config.architecture(causal=True)
        return AngularDecoder(arch, config.q, config.alpha) if self.angular else SymbolDecoder(arch, config.q)

    def batches(self, step: int) -> list[StringBatch]:
        examples = draw_examples(random_stream("train", self.config.seed, step), self.config, self.config.batch_size)
        tokens = np.full((len(examples), max(len(prompt) + len(answer) for prompt, answer in examples)), EOS)
        scored = np.zeros(tokens.shape, dtype=bool)
        for row, (prompt, answer) in enumerate(examples):
            end = len(prompt) + len(answer)
            tokens[row, :end] = np.concatenate([prompt, answer])
            scored[row, len(prompt) : end] = True
        return [StringBatch(*map(torch.from_numpy, (tokens[:, :-1], tokens[:, 1:], scored[:, 1:])))]

    def loss(self, model: Decoder, batch: StringBatch) -> Tensor:
        return (model.losses(model(batch.tokens), batch.targets) * batch.scored).sum() / batch.scored.sum()

    def piece(self, batch: StringBatch, index: int, count: int) -> tuple[StringBatch, float]:
        part, weight = super().piece(batch, index, count)
        return part, weight and float(part.scored.sum() / batch.scored.sum())

    def validate(self, model: Decoder) -> dict[str, float]:
        return {"solved": self._score(model, "validation", min(_VALIDATION_SIZE, self.config.test_size))["solved"]}

    def evaluate(self, model: Decoder) -> Evaluation:
        return Evaluation(self._score(model, "test", self.config.test_size))

    def _score(self, model: Decoder, part: Literal["validation", "test"], size: int) -> dict[str, float]:
        q, rng = self.config.q, random_stream(part)
        examples = [write_example(rng, self.config, self.config.length) for _ in range(size)]
        prompts, truth = (np.stack(column) for column in zip(*examples, strict=True))
        chunks = torch.split(torch.from_numpy(prompts), max(1, _TOKENS_PER_PASS // prompts.shape[1]))
        written = torch.cat([model.generate(chunk.to(device_of(model)), truth.shape[1]) for chunk in chunks]).cpu()
        slack = tolerance(q, 0.01) if self.angular else 0
        commonest, _ = Counter(map(tuple, truth.tolist())).most_common(1)[0]
        return {
            "solved": float(all_within(written.numpy(), truth, q, slack).mean()),
            "constant": float(all_within(np.array([commonest]), truth, q, slack).mean()),
        }
