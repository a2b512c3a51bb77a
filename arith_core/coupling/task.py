"""The paper's method: its settings; training inside a box of sizes; and testing on a grid that reaches past it."""

import itertools
import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar, Literal, Self

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from arith_core.coupling.arrays import ArrayWriter
from arith_core.coupling.decoys import n_decoys, with_decoys
from arith_core.coupling.model import BLOCK, T5_BLOCK, ScratchpadModel, Sharpened
from arith_core.coupling.problem import Part, Problem, Size, cell_problems
from arith_core.coupling.schemes import Scheme, Setting, build_scheme, require_no_peeking
from arith_core.coupling.scoring import answered, solved, solved_rows
from arith_core.coupling.tokens import (
    IGNORED,
    VOCABULARY,
    Example,
    TokenBatch,
    collate,
    texts_of,
    token_batches,
    token_piece,
    vocabulary_size,
)
from arith_core.nn import FIRE, Learned, Positions
from arith_core.training import Config, Evaluation, Task, random_stream
from arith_core.training.batches import Cut, choose_cut, to_device
from arith_core.training.config import Workload
from arith_core.training.device import seeded
from arith_core.training.plugins import Plugin
from arith_core.training.streams import training_stream
from arith_guess.errors import UserError

VALIDATION_SIZE = 50
_MOST_AUDITED = 20_000  # training problems
_LONGEST_DRAWN = 8


class ScratchpadConfig(Config):
    """The method, whatever the problem. `config` adds the sizes of each problem. docs/settings.md explains all."""

    test_settings: ClassVar = frozenset(
        {"test_size", "cell_size", "grid_step", "score_answers"}
        | {"test_operands", "test_digits", "test_bits", "far_factor", "far_size"}
    )

    positions: Literal["coupled", Scheme] | Plugin = "coupled"
    loss: Plugin | None = None  # None: cross-entropy
    scratchpad: bool = True
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    max_id: PositiveInt | None = None  # of the position tables; None: what the test grid needs
    micro_batches: PositiveInt = 1  # more of them: less padding and less memory, for the same gradient
    train_size: PositiveInt | None = None  # None: every example is fresh
    cell_size: PositiveInt = 100  # test problems in each cell of the grid
    test_size: PositiveInt = 1000  # test problems at each of the two corners

    fresh_offsets: bool = True  # with `train_size`: an example gets new ID offsets each time that it comes round
    orthogonal_start: bool = False  # the vectors of the tokens and the IDs start at right angles to one another
    id_scale: PositiveFloat = 1.0  # the IDs' vectors start this many times as long as the tokens'
    like_t5: bool = False  # unscaled attention scores, a final norm, and one matrix for input and output tokens
    fire_layers: PositiveInt = 1  # hidden layers of FIRE's MLP
    fire_threshold: PositiveFloat = 512.0
    table_lr: PositiveFloat | None = None  # the learning rate of the tokens' and the IDs' vectors; None: `lr`
    # Past the paper.
    sharpen: PositiveFloat = 1.0  # multiplies the attention scores, except in training
    decoys: int = Field(default=0, ge=0, le=1000)  # the most in a training problem

    @property
    @abstractmethod
    def problem(self) -> Problem: ...

    @property
    @abstractmethod
    def box(self) -> Size:
        """The largest size in training."""

    @property
    @abstractmethod
    def far_corner(self) -> Size:
        """The size outside the box at which the headline figure is measured."""

    @property
    @abstractmethod
    def axes(self) -> dict[str, list[int]]:
        """The test grid, in the order of a size's numbers."""

    @property
    def largest_size(self) -> Size:
        return tuple(values[-1] for values in self.axes.values())

    def box_at(self, step: int) -> Size:
        """The largest size in this step of training."""
        return self.box

    def array_writer(self, box: Size) -> ArrayWriter | None:
        """None: the problems are written one by one."""
        return None

    def sizes_by_length(self) -> list[Size]:
        """A size of the grid for each length on its last axis. Any other axis grows in the proportions of the box."""
        *others, lengths = self.axes.values()

        def in_proportion(values: list[int], most: int, length: int) -> int:
            return next((value for value in values if value * self.box[-1] >= length * most), values[-1])

        return [(*map(in_proportion, others, self.box, [length] * len(others)), length) for length in lengths]

    @property
    def needed_ids(self) -> tuple[int, ...]:
        return self.problem.largest_ids(self.largest_size)

    @property
    def largest_ids(self) -> tuple[int, ...]:
        return tuple(self.max_id or needed for needed in self.needed_ids)

    @property
    def extended(self) -> bool:
        return self.sharpen != 1 or self.decoys > 0

    def idle_settings(self) -> set[str]:
        return set() if self.train_size else {"fresh_offsets"}

    def task(self) -> "ScratchpadTask":
        return ScratchpadTask(self)

    def own_rates(self, model: nn.Module) -> list[tuple[nn.Module, float]]:
        """IDs that lie far apart never meet in training, so tables that learn fast are free to make them alike."""
        if self.table_lr is None:
            return []
        return [(part, self.table_lr) for part in model.modules() if isinstance(part, nn.Embedding)]

    def workload(self) -> Workload:
        """A text has about two tokens for each bit, or for each pair of an operand and a place."""
        largest = self.largest_size
        in_grid = 2 * math.prod(map(sum, self.axes.values())) * self.cell_size
        at_corner = 2 * math.prod(self.far_corner) * self.test_size
        in_cell = 2 * math.prod(largest) * self.cell_size
        return Workload(2 * math.prod(self.box), 2 * math.prod(largest), max(at_corner, in_cell), in_grid + at_corner)

    @model_validator(mode="after")
    def _positions_fit(self) -> Self:
        for largest, needed in zip(self.largest_ids, self.needed_ids, strict=True):
            if largest < needed:
                name = "max_id" if largest == self.max_id else "max_operand_id"
                raise ValueError(f"{name}={largest} is too small: the test grid needs position IDs up to {needed}")
        if self.positions in ("rope", "randomized"):
            self._check_rotary()
        if self.extended and self.positions != "coupled":
            raise ValueError(f"sharpen and decoys extend position coupling, and positions={self.positions} has none")
        return self


def at_random_start(example: Example, largest_ids: Sequence[int], rng: Generator) -> Example:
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
    n_tokens = vocabulary_size()
    piece = staticmethod(token_piece)

    def __init__(self, config: ScratchpadConfig, score_answers: bool = False) -> None:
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
        model.scale_ids(config.id_scale)
        return model

    def positions(self) -> Positions:
        config = self.config
        match config.positions:
            case "coupled" if config.sharpen != 1:
                return Sharpened(self.largest_ids, config.d_model, config.sharpen)
            case "coupled":
                return Learned(self.largest_ids, config.d_model)
            case "fire":
                return FIRE(config.n_layers, config.n_heads, config.fire_threshold, config.fire_layers)
        texts = [example.text for example in self._longest_problems()]
        arch, longest = config.architecture(causal=True), 1 + max(map(len, texts))
        most_digits = max(map(len, re.findall(r"\d+", " ".join(texts))), default=1)
        return build_scheme(config.positions, Setting(arch, VOCABULARY, longest, self.largest_ids), most_digits)

    def _longest_problems(self) -> list[Example]:
        return cell_problems(self.problem, "validation", self.config.largest_size, _LONGEST_DRAWN)

    # Training.

    def batches(self, step: int) -> list[TokenBatch]:
        config = self.config
        # A fixed training set repeats its problems, but need not repeat their ID offsets.
        problem_rng = offset_rng = training_stream(config.seed, step, config.batch_size, config.train_size)
        if config.train_size and config.fresh_offsets:
            offset_rng = random_stream("offsets", config.seed, step)

        box = config.box_at(step)
        if arrays := config.array_writer(box):
            batches = self._written_as_arrays(arrays, problem_rng, offset_rng)
        else:
            batches = self._written_one_by_one(box, problem_rng, offset_rng)
        if count := n_decoys(config.decoys, step):
            batches = with_decoys(batches, count, self.largest_ids, random_stream("decoys", config.seed, step))
        return batches

    def _written_one_by_one(self, box: Size, problem_rng: Generator, offset_rng: Generator) -> list[TokenBatch]:
        examples = []
        for _ in range(self.config.batch_size):
            example = self.problem.draw_within(problem_rng, box)
            examples.append(at_random_start(example, self.largest_ids, offset_rng))
        return token_batches(examples, self.cut(longest=max(len(example.text) for example in examples)))

    def _written_as_arrays(
        self, arrays: ArrayWriter, problem_rng: Generator, offset_rng: Generator
    ) -> list[TokenBatch]:
        drawn = arrays.draw(problem_rng, self.config.batch_size)
        room = np.array(self.largest_ids) - arrays.templates.highest_ids[drawn.shapes]  # [problems, levels]
        offsets = offset_rng.integers(room + 1)
        longest = int(arrays.templates.lengths[drawn.shapes].max())
        return arrays.templates.batches(drawn, offsets, self.cut(longest))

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
        if isinstance(config.positions, Plugin):
            with seeded(torch.device("cpu"), config.seed):
                require_no_peeking(self.build_model(), collate(self._longest_problems()[:1]))
        if config.train_size is None:
            return []
        n_read = min(config.train_size, config.steps * config.batch_size, _MOST_AUDITED)
        trained = {text for step in range(math.ceil(n_read / config.batch_size)) for text in self.texts_of_step(step)}
        inside = [size for size in itertools.product(*config.axes.values()) if all(np.less_equal(size, config.box))]
        tested = [one for size in inside for one in cell_problems(self.problem, "test", size, config.cell_size)]
        share = fmean(example.text in trained for example in tested)
        return [f"at least {share:.1%} of the test problems inside the box are in the training set"] if share else []

    def texts_of_step(self, step: int) -> list[str]:
        return [text[n_decoys(self.config.decoys, step) :] for batch in self.batches(step) for text in texts_of(batch)]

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
