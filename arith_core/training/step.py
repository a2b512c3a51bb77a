"""One step of training, in as many pieces and processes as asked for. Nothing in it waits for the device."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from arith_core.errors import UserError
from arith_core.nn import Transformer
from arith_core.training.checkpoint import TrainingState
from arith_core.training.config import Config
from arith_core.training.device import set_rng_state
from arith_core.training.optimizers import learning_rate
from arith_core.training.ranks import Ranks
from arith_core.training.task import Task, device_of, random_stream, to_device

Pieces = list[tuple[Any, float]]  # batches, each with the weight of its loss


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of it changes the gradient, so none of it is in the config."""

    accumulate: int = 1
    compile: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.accumulate, int) or self.accumulate < 1:
            raise UserError(f"accumulate must be a whole number of at least 1, not {self.accumulate!r}")


class _Loss(nn.Module):
    """DDP watches one forward pass, and a task may call its model in any way."""

    def __init__(self, task: Task[Any, Any], model: nn.Module) -> None:
        super().__init__()
        self.task, self.model = task, model

    def forward(self, batch: Any) -> Tensor:
        return self.task.loss(self.model, batch)


class Stepper:
    def __init__(self, config: Config, task: Task[Any, Any], state: TrainingState, execution: Execution) -> None:
        self.config, self.task, self.state, self.accumulate = config, task, state, execution.accumulate
        self.ranks, self.device = Ranks.current(), device_of(state.model)
        for body in state.model.modules():
            if execution.compile and isinstance(body, Transformer):
                body.compile()
        self.loss: nn.Module = _Loss(task, state.model)
        if self.ranks.total > 1:
            self.loss = DistributedDataParallel(self.loss, broadcast_buffers=False, find_unused_parameters=True)

    def pieces(self, step: int) -> Pieces:
        """This rank's part of the step. Every rank draws the whole of it, so that their number does not matter."""
        count, first = self.ranks.total * self.accumulate, self.ranks.own * self.accumulate
        pieces = [
            (batch, 1.0) if count == 1 else self.task.piece(batch, index, count)
            for batch in self.task.batches(step)
            for index in range(first, first + self.accumulate)
        ]
        if self.device.type == "cuda":
            return [(type(batch)(*(tensor.pin_memory() for tensor in batch)), weight) for batch, weight in pieces]
        return pieces

    def upcoming(self, prefetch: bool) -> Iterator[Pieces]:
        """The pieces of each remaining step. With `prefetch`, a thread makes them one step ahead."""
        steps = range(self.state.step, self.config.steps)
        if not prefetch or not steps:
            yield from map(self.pieces, steps)
            return
        with ThreadPoolExecutor(1, initializer=self._use_own_device) as thread:
            ready = thread.submit(self.pieces, steps[0])
            for step in steps[1:]:
                current, ready = ready, thread.submit(self.pieces, step)
                yield current.result()
            yield ready.result()

    def _use_own_device(self) -> None:
        """A new thread starts on GPU 0, where pinning memory would open a context for every rank."""
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)

    def step(self, pieces: Pieces) -> None:
        config, state = self.config, self.state
        loss = self._gradient(pieces)
        state.loss_sum += loss
        self.task.after_step(state.model, loss)
        if config.clip is not None:
            nn.utils.clip_grad_norm_(state.model.parameters(), config.clip)
        for optimizer in state.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(config, state.step)
            optimizer.step()
            optimizer.zero_grad()
        state.step += 1

    def _gradient(self, pieces: Pieces) -> Tensor:
        ranks, total = self.ranks, torch.zeros_like(self.state.loss_sum)
        if ranks.total > 1:
            # Each rank needs dropout masks of its own, and a checkpoint holds only rank 0's generator.
            seed = int(random_stream("dropout", self.config.seed, self.state.step, ranks.own).integers(2**63))
            set_rng_state(self.device, torch.Generator(self.device).manual_seed(seed).get_state())
        for number, (batch, weight) in enumerate(pieces, start=1):
            more = isinstance(self.loss, DistributedDataParallel) and number < len(pieces)
            with self.loss.no_sync() if more else nullcontext():  # type: ignore[operator]
                loss = weight * self.loss(to_device(batch, self.state.model))
                # DDP averages the ranks' gradients, and the shares are to be added.
                torch.autograd.backward(loss * ranks.total)
            total += loss.detach()
        if ranks.total > 1:
            distributed.all_reduce(total)
        return total
