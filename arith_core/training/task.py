"""What a study gives the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

Model = TypeVar("Model", bound=nn.Module)
Batch = TypeVar("Batch", bound=tuple[Tensor, ...])
Purpose = Literal["train", "validation", "test", "shuffle", "bootstrap", "decoding", "secret", "dropout"]


class Evaluation(NamedTuple):
    metrics: dict[str, float]
    details: Mapping[str, Any] = {}  # small JSON data from which figures are drawn without the weights


class Task(ABC, Generic[Model, Batch]):
    """Data, model and scoring. A batch is a named tuple of tensors."""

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

    @abstractmethod
    def evaluate(self, model: Model) -> Evaluation:
        """The final result."""


def rows_of_piece(n_rows: int, index: int, count: int) -> tuple[slice, float]:
    """Its rows, and their share of all. A piece too many repeats a row at no weight: every rank must take part."""
    return (slice(index, None, count), len(range(index, n_rows, count)) / n_rows) if index < n_rows else (slice(1), 0.0)


def random_stream(purpose: Purpose, *numbers: int) -> np.random.Generator:
    """A generator that is independent of those for any other purpose or numbers."""
    return np.random.default_rng([int.from_bytes(purpose.encode()), len(numbers), *numbers])


def training_stream(seed: int, step: int, batch_size: int, train_size: int | None) -> np.random.Generator:
    """Fresh examples at every step, or with `train_size` a fixed set of batches, taken in a cycle."""
    return random_stream("train", seed, step if train_size is None else step % -(-train_size // batch_size))


def group_by_length(lengths: Sequence[int], n_groups: int) -> list[list[int]]:
    """Indices in groups of similar length, so that little of a micro-batch is padding."""
    order = np.argsort(lengths, kind="stable")
    return [group.tolist() for group in np.array_split(order, min(n_groups, len(order)))]


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


def to_device(batch: Batch, model: nn.Module) -> Batch:
    device = device_of(model)
    return type(batch)(*(tensor.to(device, non_blocking=device.type == "cuda") for tensor in batch))
