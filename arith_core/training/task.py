"""What a study gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from arith_core.errors import UserError
from arith_core.training.batches import Batch, rows_of_piece
from arith_core.training.scorecard import Scorecard

Model = TypeVar("Model", bound=nn.Module)


class Evaluation(NamedTuple):
    metrics: dict[str, float]
    details: Mapping[str, Any] = {}  # small JSON data from which figures are drawn without the weights


class Task(ABC, Generic[Model, Batch]):
    """Data, model and scoring. A batch is a named tuple of tensors."""

    # These three are set from outside, before the task is used.
    test_seed: int | None = None  # if there is one, `evaluate` is to draw fresh problems with it
    training_device = torch.device("cpu")  # so that `batches` can cut a step as suits the device
    scorecard = Scorecard()  # so that a long `evaluate` shows its progress, and resumes

    # True: `loss` and `after_step` do nothing but tensor operations, so a GPU may record them once and replay them.
    # A subclass does not inherit this promise.
    replayable = False

    @abstractmethod
    def build_model(self) -> Model: ...

    @abstractmethod
    def batches(self, step: int) -> Sequence[Batch]:
        """One step's micro-batches. They must depend on the config and `step` alone, so that runs resume."""

    @abstractmethod
    def loss(self, model: Model, batch: Batch) -> Tensor:
        """This micro-batch's share of the step's loss: the shares are added."""

    def piece(self, batch: Batch, index: int, count: int) -> tuple[Batch, float]:
        """One of `count` parts of a batch, and the weight of its loss: for accumulation, and for several processes.

        This serves a batch with a row for each example, and a loss that is their mean.
        """
        rows, weight = rows_of_piece(len(batch[0]), index, count)
        return type(batch)(*(tensor[rows] for tensor in batch)), weight

    def after_step(self, model: Model, loss: Tensor) -> None:
        """Told the whole loss of each step, on the device."""

    @abstractmethod
    def validate(self, model: Model) -> dict[str, float]:
        """Cheap metrics for the learning curve."""

    def score_training(self, model: Model) -> dict[str, float]:
        """As `validate`, but on training problems."""
        raise UserError(f"{type(self).__name__} cannot score its training problems; leave out score_training")

    def audit(self) -> list[str]:
        """Called before training. It refuses what would give a false result, and returns what a reader must know."""
        return []

    @abstractmethod
    def evaluate(self, model: Model) -> Evaluation:
        """The final result."""
