"""Training inside a box of sizes, and testing on a grid that reaches past it."""

import itertools
import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from torch import Tensor
from torch.nn import functional

from arith_core.coupling.model import BLOCK, T5_BLOCK, ScratchpadModel
from arith_core.coupling.problem import Part, Size, cell_problems
from arith_core.coupling.scoring import answered, solved, solved_rows
from arith_core.coupling.settings import ScratchpadSettings
from arith_core.coupling.tokens import (
    IGNORED,
    Example,
    TokenBatch,
    texts_of,
    token_batches,
    token_piece,
    vocabulary_size,
)
from arith_core.errors import UserError
from arith_core.nn import FIRE, Learned, Positions, Rotary
from arith_core.training import Evaluation, Task, random_stream
from arith_core.training.batches import Cut, choose_cut, to_device
from arith_core.training.streams import training_stream

VALIDATION_SIZE = 50
_MOST_AUDITED = 20_000  # training problems


def at_random_start(example: Example, largest_ids: Sequence[int], rng: np.random.Generator) -> Example:
    """Each level starts at a random ID, so that short problems train the IDs that long ones will need."""
    room = np.asarray(largest_ids) - example.ids.max(axis=1)
    if room.min() < 0:
        raise UserError(f"{example.text!r:.60} has position IDs past {list(largest_ids)}; raise max_id")
    return example.shifted(rng.integers(room + 1).tolist())


def response_loss(model: ScratchpadModel, batch: TokenBatch, smoothing: float = 0.0) -> Tensor:
    """Cross-entropy on the response and its EOS. A batch may come in narrow integers."""
    logits = model(batch.tokens.long(), batch.ids.long()).flatten(0, 1)  # [batch × seq, vocabulary]
    targets = batch.targets.flatten().long()
    total = functional.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="sum", label_smoothing=smoothing)
    return total * batch.share


class ScratchpadTask(Task[ScratchpadModel, TokenBatch]):
    replayable = True
    n_tokens = vocabulary_size()
    piece = staticmethod(token_piece)

    def __init__(self, config: ScratchpadSettings, score_answers: bool = False) -> None:
        self.config, self.score_answers = config, score_answers
        self.problem, self.largest_ids = config.problem, config.largest_ids

    def build_model(self) -> ScratchpadModel:
        config = self.config
        arch = config.architecture(causal=True, **(T5_BLOCK if config.like_t5 else BLOCK))
        positions = self.positions()
        coupled = config.positions == "coupled" or positions.coupled
        model = ScratchpadModel(arch, positions, coupled, self.n_tokens, config.like_t5)
        if config.orthogonal_start:
            model.start_orthogonal()
        return model

    def positions(self) -> Positions:
        config = self.config
        match config.positions:
            case "coupled":
                return Learned(self.largest_ids, config.d_model)
            case "rope":
                return Rotary()
            case "fire":
                return FIRE(config.n_layers, config.n_heads, config.fire_threshold, config.fire_layers)
            case "nope":
                return Positions()
        own = config.positions(arch=config.architecture(causal=True), largest_ids=self.largest_ids)
        if not isinstance(own, Positions):
            raise UserError(f"positions {config.positions} must make an arith_core.nn.Positions, not {own!r:.40}")
        return own

    # Training.

    def batches(self, step: int) -> list[TokenBatch]:
        examples = self.training_examples(step)
        return token_batches(examples, self.cut(longest=max(len(example.text) for example in examples)))

    def training_examples(self, step: int) -> list[Example]:
        problem_rng, offset_rng = self.training_streams(step)
        return [
            at_random_start(self.problem.draw_within(problem_rng, self.config.box), self.largest_ids, offset_rng)
            for _ in range(self.config.batch_size)
        ]

    def training_streams(self, step: int) -> tuple[np.random.Generator, np.random.Generator]:
        """One for the problems, which a fixed training set repeats, and one for their ID offsets."""
        config = self.config
        problem_rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        return problem_rng, random_stream("offsets", config.seed, step) if config.fresh_offsets else problem_rng

    def cut(self, longest: int) -> Cut:
        config = self.config
        return choose_cut(
            self.training_device, config.architecture(), config.batch_size * longest, config.micro_batches
        )

    def loss(self, model: ScratchpadModel, batch: TokenBatch) -> Tensor:
        if self.config.loss is None:
            return response_loss(model, batch, self.config.label_smoothing)
        scored = batch.targets != IGNORED
        logits = model(batch.tokens.long(), batch.ids.long())[scored]  # [targets, vocabulary]
        mean_loss: Tensor = self.config.loss(logits, batch.targets[scored].long()).mean()
        return mean_loss * scored.sum() * batch.share

    # Scoring.

    def validate(self, model: ScratchpadModel) -> dict[str, float]:
        count = min(VALIDATION_SIZE, self.config.test_size)
        return {
            "box_corner": self._accuracy(model, "validation", self.config.box, count),
            "far_corner": self._accuracy(model, "validation", self.config.far_corner, count),
        }

    def score_training(self, model: ScratchpadModel) -> dict[str, float]:
        steps = range(math.ceil(VALIDATION_SIZE / self.config.batch_size))
        batches = [to_device(batch, model) for step in steps for batch in self.batches(step)]
        return {"solved": fmean(verdict for batch in batches for verdict in solved_rows(model, batch))}

    def audit(self) -> list[str]:
        config = self.config
        if config.train_size is None:
            return []
        n_read = min(config.train_size, config.steps * config.batch_size, _MOST_AUDITED)
        trained = {text for step in range(math.ceil(n_read / config.batch_size)) for text in self.texts_of_step(step)}
        inside = [size for size in itertools.product(*config.axes.values()) if all(np.less_equal(size, config.box))]
        tested = [one for size in inside for one in cell_problems(self.problem, "test", size, config.cell_size)]
        share = fmean(example.text in trained for example in tested)
        return [f"at least {share:.1%} of the test problems inside the box are in the training set"] if share else []

    def texts_of_step(self, step: int) -> list[str]:
        return [text for batch in self.batches(step) for text in texts_of(batch)]

    def evaluate(self, model: ScratchpadModel) -> Evaluation:
        config, axes = self.config, self.config.axes
        model.require_ids(config.needed_ids)
        sizes = list(itertools.product(*axes.values()))
        cells = np.array(self._test(model, "the grid", sizes, config.cell_size))
        corners = [config.box, config.far_corner]
        box_corner, far_corner = self._test(model, "the corners", corners, config.test_size)

        inside = (np.array(sizes) <= config.box).all(axis=1)
        metrics = {
            "box_mean": float(cells[inside].mean()),
            "box_corner": box_corner,
            "far_corner": far_corner,
            "grid_mean": float(cells.mean()),
        }
        if self.score_answers:
            answers = self.scorecard.each("the answers", corners, lambda size: self._answer_accuracy(model, size))
            metrics["box_answer"], metrics["far_answer"] = answers
        grid = cells.reshape([len(values) for values in axes.values()])
        return Evaluation(metrics, {**axes, "accuracy": grid.round(4).tolist()})

    def _test(self, model: ScratchpadModel, label: str, sizes: Sequence[Size], count: int) -> list[float]:
        return self.scorecard.each(label, sizes, lambda size: self._accuracy(model, "test", size, count))

    def _accuracy(self, model: ScratchpadModel, part: Part, size: Size, count: int) -> float:
        return fmean(solved(model, cell_problems(self.problem, part, size, count, self.test_seed)))

    def _answer_accuracy(self, model: ScratchpadModel, size: Size) -> float:
        return fmean(answered(model, cell_problems(self.problem, "test", size, self.config.test_size, self.test_seed)))
