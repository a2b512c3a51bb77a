"""Training within a small box, and testing along the diagonal far beyond it."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arith_core.coupling.model import BLOCK, ScratchpadModel
from arith_core.coupling.problem import Part, Problem, cell_problems
from arith_core.coupling.relative.certificate import certify
from arith_core.coupling.relative.model import WindowModel
from arith_core.coupling.relative.positions import CoupledRotary, RelativeBias
from arith_core.coupling.relative.segments import segmented_ids
from arith_core.coupling.relative.settings import RelativeSettings
from arith_core.coupling.relative.windows import NARROW, NARROW_SIGNED, WIDE
from arith_core.coupling.scoring import solved
from arith_core.coupling.task import VALIDATION_SIZE, at_random_start, response_loss
from arith_core.coupling.tokens import Example, TokenBatch, token_batches, token_piece, vocabulary_size
from arith_core.training import Evaluation, Task, random_stream
from arith_core.training.batches import Batch, Cut
from arith_core.training.task import Model


class _RelativeTask(Task[Model, Batch]):
    def __init__(self, config: RelativeSettings) -> None:
        self.config, self.problems = config, config.problems
        self.n_tokens = vocabulary_size(config.base, signed=config.negatives is not None)

    @abstractmethod
    def _solved(self, model: Model, examples: list[Example]) -> Iterable[bool]: ...

    def _examples(self, step: int) -> list[Example]:
        """Two operations take turns."""
        rng, problems = random_stream("train", self.config.seed, step), list(self.problems.values())
        box = (self.config.max_size,) * 2
        return [problems[(step + row) % len(problems)].draw_within(rng, box) for row in range(self.config.batch_size)]

    def _accuracy(self, model: Model, problem: Problem, part: Part, size: int, count: int) -> float:
        return fmean(self._solved(model, cell_problems(problem, part, (size, size), count, self.test_seed)))

    def validate(self, model: Model) -> dict[str, float]:
        count, box = min(VALIDATION_SIZE, self.config.test_size), self.config.max_size
        return {
            f"{name}_{where}": self._accuracy(model, problem, "validation", size, count)
            for name, problem in self.problems.items()
            for where, size in (("box", box), ("twice", 2 * box))
        }

    def evaluate(self, model: Model) -> Evaluation:
        metrics, details = {}, {}
        for operation in self.problems:
            sizes = self.config.test_sizes(operation)
            accuracy = self.scorecard.each(f"the {operation}s", sizes, partial(self._test, model, operation))
            metrics[f"{operation}_box"] = accuracy[sizes.index(self.config.max_size)]
            metrics[f"{operation}_far"] = accuracy[-1]
            details[operation] = {"sizes": sizes, "accuracy": accuracy}
        return Evaluation(metrics, details)

    def _test(self, model: Model, operation: str, size: int) -> float:
        config = self.config
        is_corner = size in (config.max_size, config.test_sizes(operation)[-1])
        count = config.test_size if is_corner else config.cell_size
        return self._accuracy(model, self.problems[operation], "test", size, count)


class WindowBatch(NamedTuple):
    windows: Tensor  # [windows, 1 + slots]
    targets: Tensor  # [windows]


class WindowTask(_RelativeTask[WindowModel, WindowBatch]):
    def __init__(self, config: RelativeSettings) -> None:
        super().__init__(config)
        self.window = WIDE if config.positions == "wide_window" else NARROW_SIGNED if config.negatives else NARROW

    def build_model(self) -> WindowModel:
        return WindowModel(self.config.architecture(**BLOCK), self.window, self.n_tokens)

    def batches(self, step: int) -> list[WindowBatch]:
        windows, targets = zip(*map(self.window.gather, self._examples(step)), strict=True)
        return [WindowBatch(torch.from_numpy(np.concatenate(windows)), torch.from_numpy(np.concatenate(targets)))]

    def loss(self, model: WindowModel, batch: WindowBatch) -> Tensor:
        return functional.cross_entropy(model(batch.windows), batch.targets)

    def _solved(self, model: WindowModel, examples: list[Example]) -> Iterable[bool]:
        return map(model.solves, examples)

    def evaluate(self, model: WindowModel) -> Evaluation:
        evaluation = super().evaluate(model)
        name: Any
        for name in self.problems if self.config.certify else ():
            certificate = certify(model, name, self.config.base)
            evaluation.metrics[f"{name}_certified"] = float(certificate.holds)
            evaluation.metrics[f"{name}_failures"] = certificate.failures
            evaluation.metrics[f"{name}_margin"] = certificate.margin
        return evaluation


class DenseTask(_RelativeTask[ScratchpadModel, TokenBatch]):
    """Without a window: every token sees all earlier ones."""

    piece = staticmethod(token_piece)

    def build_model(self) -> ScratchpadModel:
        config = self.config
        positions = CoupledRotary() if config.positions == "rope" else RelativeBias(config.n_heads, config.n_levels)
        return ScratchpadModel(config.architecture(causal=True, **BLOCK), positions, n_tokens=self.n_tokens)

    def batches(self, step: int) -> list[TokenBatch]:
        examples = [self._with_ids(example) for example in self._examples(step)]
        if self.config.positions == "rope":
            # RoPE sees how far a token is from BOS, so it gets the random starts of absolute coupling.
            rng = random_stream("shuffle", self.config.seed, step)
            largest = max(map(self._largest_id, self.problems))
            examples = [at_random_start(example, [largest], rng) for example in examples]
        return token_batches(examples, Cut(groups=max(3, len(examples) // 50)))

    def _largest_id(self, operation: str) -> int:
        size = self.config.test_sizes(operation)[-1]
        return max(self.problems[operation].largest_ids((size, size)))

    def _with_ids(self, example: Example) -> Example:
        ids = segmented_ids(example)
        if self.config.positions == "rope":
            ids = ids[: self.config.n_levels]
        return Example(example.query, example.response, ids)

    def loss(self, model: ScratchpadModel, batch: TokenBatch) -> Tensor:
        return response_loss(model, batch)

    def _solved(self, model: ScratchpadModel, examples: list[Example]) -> Iterable[bool]:
        return solved(model, [self._with_ids(example) for example in examples])
