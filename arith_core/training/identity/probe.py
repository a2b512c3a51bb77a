"""A sample of how a config's training begins: its batches, the shapes of its weights, and its first updates."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from arith_core.training.config import Config
from arith_core.training.device import seeded
from arith_core.training.optimizers import build_optimizers, learning_rate
from arith_core.training.task import Task

_STEPS_SAMPLED, _STEPS_SAMPLED_OF_OWN_CODE = 4, 16
_EXAMPLES_PER_UPDATE, _UPDATES = 8, 2
# Another processor rounds differently.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 2e-3, 1e-4


class Probe(NamedTuple):
    exact: str  # a hash of what every machine computes alike
    numbers: list[float]

    def agrees_with(self, other: "Probe") -> bool:
        if self.exact != other.exact or len(self.numbers) != len(other.numbers):
            return False
        return bool(np.allclose(self.numbers, other.numbers, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE))


def take_probe(config: Config) -> Probe:
    """`config` is a `probe_config()`. The caller's random state is left as it was."""
    with seeded(torch.device("cpu"), config.seed), torch.enable_grad():
        task = config.task()
        model = config.new_network(task)
        exact = hashlib.sha256(str([(name, *weight.shape) for name, weight in model.state_dict().items()]).encode())

        count = _STEPS_SAMPLED_OF_OWN_CODE if config.own_code() else _STEPS_SAMPLED
        steps = sorted({(config.steps - 1) * index // (count - 1) for index in range(count)})
        tensors = [tensor for step in steps for batch in task.batches(step) for tensor in batch]
        for tensor in tensors:
            exact.update(str(tuple(tensor.shape)).encode())
            if not tensor.is_floating_point():
                exact.update(tensor.long().numpy().tobytes())

        data = sum(_weighted_sum(tensor) for tensor in tensors if tensor.is_floating_point())
        schedule = [learning_rate(config, step) / config.lr for step in steps[:: len(steps) // 4 or 1]]
        numbers = [data, *schedule, *_first_updates(config, task, model)]
    return Probe(exact.hexdigest()[:16], [float(f"{number:.6g}") if math.isfinite(number) else 0 for number in numbers])


def _weighted_sum(tensor: Tensor) -> float:
    """With weights that differ from place to place, so that the order of the values counts too."""
    values = tensor.detach().double().flatten()
    weights = torch.arange(1, len(values) + 1, dtype=torch.float64).square().sin()
    return float(values @ weights) / math.sqrt(max(len(values), 1))


def _first_updates(config: Config, task: Task[Any, Any], model: nn.Module) -> list[float]:
    """On a few examples. Each gives its loss and the size of its gradient; the last, how far the weights moved."""
    start = parameters_to_vector(model.parameters()).detach().double()
    optimizers = build_optimizers(model, config)
    numbers = []
    for step in range(min(_UPDATES, config.steps)):
        batch = task.batches(step)[0]
        if not config.own_code():  # a user's batch may not be one that can be cut by rows
            batch, _ = task.piece(batch, 0, math.ceil(len(batch[0]) / _EXAMPLES_PER_UPDATE))
        loss = task.loss(model, batch)
        torch.autograd.backward(loss)
        gradient_size = nn.utils.clip_grad_norm_(model.parameters(), config.clip or math.inf)
        numbers += [loss.item(), gradient_size.item()]
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        if step == 0:
            moved = parameters_to_vector(model.parameters()).detach().double() - start
            numbers.append(float(moved.norm()))
    return numbers
