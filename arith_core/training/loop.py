"""The training loop: batch, loss, backward, step, log, checkpoint. Every study goes through it."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from arith_core.fast import PathName
from arith_core.fast.paths import Path as FastPath
from arith_core.fast.paths import without_rounding
from arith_core.training.batches import MicroBatches, device_of, to_device
from arith_core.training.checkpoint import Checkpointer, TrainingState, paths_so_far
from arith_core.training.config import Config
from arith_core.training.device import describe_environment, matmul_precision, seeded
from arith_core.training.execution import Execution
from arith_core.training.fastest_path import choose_path
from arith_core.training.gpu import QueueLimit, compile_transformers, replayer_for
from arith_core.training.loader import Loader
from arith_core.training.optimizers import build_optimizers, learning_rate, set_learning_rate
from arith_core.training.progress import Progress, say
from arith_core.training.ranks import Ranks, gradient_sync, loss_on_all_ranks
from arith_core.training.stopping import deferred_stop
from arith_core.training.store.formats import Identity
from arith_core.training.store.record import Run
from arith_core.training.store.runs import CHECKPOINT, Place, load_weights
from arith_core.training.streams import random_stream
from arith_core.training.task import Evaluation, Scorecard, Task

_STEPS_BETWEEN_NAN_CHECKS = 50  # reading the loss waits for the device, so it is not done at every step
_SECONDS_BEFORE_A_BAR = 3.0  # most evaluations are over sooner, and need none
_UNROUNDED_SHARE = 0.05  # of a run's steps
Callback = Callable[[Config, dict[str, float]], None]  # told each point of the history, as it is made


class Trainer:
    """A network in training. It begins with new weights, or with the state in `checkpoint` if that exists."""

    def __init__(
        self,
        config: Config,
        task: Task[Any, Any],
        device: torch.device,
        execution: Execution,
        checkpoint: Path | None = None,
    ) -> None:
        self.config, self.task, self.device, self.execution = config, task, device, execution
        self.loader = Loader(config, task, device, execution.accumulate)
        # Built on the CPU, so that a seed gives the same first weights on every device.
        model = config.new_network(task).to(device)
        self.weights = list(model.parameters())
        self.state = TrainingState(model, build_optimizers(model, config), torch.zeros((), device=device))
        if checkpoint is not None and checkpoint.exists():
            self.state.restore(checkpoint)

        # The rest is for speed, and changes nothing but the rounding.
        if execution.compile:
            compile_transformers(model)
        self.ranks = Ranks.current()
        self.loss = loss_on_all_ranks(task, model)
        may_replay = task.replayable and self.ranks.total == 1 and not execution.compile
        self.replayer = replayer_for(config, self.state.optimizers, device) if may_replay else None
        self.queue_limit = QueueLimit(device)
        self.path = execution.path if device.type == "cpu" and not execution.compile else None
        self.fast_path = cache(partial(FastPath, model=model, optimizers=self.state.optimizers))

    def train(self, checkpointer: Checkpointer, progress: Progress, callback: Callback | None) -> None:
        """To the last step. Of several ranks, only the first logs and saves."""
        config, state = self.config, self.state
        n_checks = min(config.n_checks, config.steps)
        check_steps = {config.steps * check // n_checks for check in range(1, n_checks + 1)}
        batches = self.loader.starting_at(state.step)

        while state.step < config.steps and not self.task.is_finished(state.model):
            cpu_start, wall_start = time.process_time(), time.monotonic()
            # 1. The batch.
            with checkpointer.stopping_at_once():
                micro_batches = next(batches)

            # 2. Loss, backward and the optimizer's step.
            self.step(micro_batches)
            if not self.ranks.leads:
                if checkpointer.leader_stops():
                    return
                continue

            # 3. The log.
            point = self.validate() if state.step in check_steps or self.task.is_finished(state.model) else None
            state.cpu_seconds += time.process_time() - cpu_start
            state.wall_seconds += time.monotonic() - wall_start
            if state.step % _STEPS_BETWEEN_NAN_CHECKS == 0:
                state.require_finite([state.loss_sum.item()], config)
            progress.advance(state.step, point)
            if point and callback:
                callback(config, dict(point))

            # 4. The checkpoint, if one is due or the run must stop.
            checkpointer.after_step()

    def step(self, micro_batches: MicroBatches) -> None:
        rate = learning_rate(self.config, self.state.step) * self.task.share_of_rate(self.state.model)
        set_learning_rate(self.state.optimizers, rate)
        with matmul_precision(self.execution.tf32), self.on_fast_path():
            # Several micro-batches come in ever new shapes, and are heavy enough to keep a GPU busy without a replay.
            if self.replayer is not None and len(micro_batches) == 1:
                self.replayer(self.update, micro_batches)
            else:
                self.update(micro_batches)
        self.state.step += 1
        self.queue_limit.after_step()

    def on_fast_path(self) -> AbstractContextManager[None]:
        """A path that rounds more than the config asks leaves the last steps to one that does not.

        Training fits the network as it is computed, and scoring computes it unrounded. In a sum of 128 angles, the
        difference turns every answer by a residue or two.
        """
        if self.path is None:
            return nullcontext()
        is_ending = self.state.step >= (1 - _UNROUNDED_SHARE) * self.config.steps
        path = without_rounding(self.path) if is_ending and self.config.precision == "fp32" else self.path
        return self.fast_path(path).taken()

    def update(self, micro_batches: MicroBatches) -> None:
        """Nothing here waits for the device."""
        loss = self.backward(micro_batches)
        self.state.loss_sum += loss
        if self.config.clip is not None:
            nn.utils.clip_grad_norm_(self.weights, self.config.clip)
        for optimizer in self.state.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        self.task.after_step(self.state.model, loss)

    def backward(self, micro_batches: MicroBatches) -> Tensor:
        """Leave the step's gradient in the weights' `grad`, and return its loss."""
        self.ranks.seed_own_dropout(self.device, self.config.seed, self.state.step)
        total = torch.zeros_like(self.state.loss_sum)
        for number, (batch, weight) in enumerate(micro_batches, start=1):
            with gradient_sync(self.loss, now=number == len(micro_batches)):
                loss = weight * self.loss(to_device(batch, self.state.model))
                # DDP averages the ranks' gradients, and their shares are to be added.
                torch.autograd.backward(loss * self.ranks.total)
            total += loss.detach()
        return self.ranks.sum(total)

    def validate(self) -> dict[str, float]:
        """Add a point to the history: the mean training loss since the last one, and validation metrics."""
        config, state = self.config, self.state
        # With random numbers of its own, so that the number of checks does not change the training.
        with torch.no_grad(), seeded(self.device, config.seed):
            metrics = self.task.validate(state.model.eval())
            if config.score_training:
                metrics |= {f"train_{name}": value for name, value in self.task.score_training(state.model).items()}
        state.model.train()
        last_check = state.history[-1]["step"] if state.history else 0
        mean_loss = state.loss_sum.item() / (state.step - last_check)
        point = {"step": state.step, "loss": mean_loss, **metrics}
        state.require_finite(point.values(), config)
        state.loss_sum.zero_()
        state.history.append(point)
        return point


@dataclass(frozen=True)
class Job:
    """One run to be trained."""

    config: Config
    task: Task[Any, Any]
    place: Place
    identity: Identity | None = None
    first_weights: dict[str, Tensor] | None = None
    notes: Sequence[str] = ()
    fresh: bool = False


def train_and_evaluate(
    job: Job, device: torch.device, execution: Execution, quiet: bool, callback: Callback | None = None
) -> tuple[Run, nn.Module] | None:
    """A whole run, from the job's checkpoint if it exists. The caller's random state is left as it was.

    Of several ranks, only the first gets a result.
    """
    config, checkpoint = job.config, job.place.path(CHECKPOINT)
    with seeded(device, config.seed), torch.enable_grad():
        paths = _paths(job, device, execution)
        trainer = Trainer(config, job.task, device, replace(execution, path=paths[-1]), checkpoint)
        state, model = trainer.state, trainer.state.model
        state.identity, state.paths = job.identity, paths
        state.fresh |= job.fresh
        if state.step and not quiet:
            say(f"Resuming {job.place.name} from step {state.step:,}")
        if not state.step and job.first_weights is not None:
            neutral = {name: own for name, own in model.state_dict().items() if name.startswith(config._neutral_parts)}
            load_weights(model, neutral | job.first_weights, str(config.start_from))

        # Until here there is nothing to save, so a signal has its usual effect.
        with deferred_stop() as stop_request:
            checkpointer = Checkpointer(config, state, checkpoint, execution, stop_request)
            with closing(Progress(job.place.name, "step", state.step, config.steps, quiet)) as progress:
                trainer.train(checkpointer, progress, callback)
            if not trainer.ranks.leads:
                return None
            checkpointer.begin_evaluation()
            evaluation = evaluate(job.task, model, config.seed, quiet, checkpointer)
    state.require_finite(evaluation.metrics.values(), config)
    return _finished_run(job, trainer, evaluation), model


def _paths(job: Job, device: torch.device, execution: Execution) -> list[PathName]:
    """Those that the run has taken, of which the last is the one to take now. All ranks take the leader's."""
    ranks, paths = Ranks.current(), []
    if ranks.leads:
        paths = paths_so_far(job.place.path(CHECKPOINT), job.config)
        latest = paths[-1] if paths else None
        chosen = choose_path(job.config, job.task, device, execution, begun_on=latest)
        paths += [chosen] if chosen != latest else []
    return ranks.of_leader(paths)


def evaluate(
    task: Task[Any, Any], model: nn.Module, seed: int, quiet: bool, checkpointer: Checkpointer | None = None
) -> Evaluation:
    """The task's final evaluation, with its progress shown. Given a `checkpointer`, it can stop and go on later."""
    bars: dict[str, Progress] = {}

    def after_part(label: str, done: int, total: int) -> None:
        if label not in bars:
            bar = Progress(f"scoring {label}", "part", done - 1, total, quiet, delay=_SECONDS_BEFORE_A_BAR)
            bars[label] = open_bars.enter_context(closing(bar))
        bars[label].advance(done)
        if checkpointer is not None:
            checkpointer.after_part()

    def own_random_numbers(part: int) -> AbstractContextManager[None]:
        """A position scheme may draw some. A part must get the same ones whether or not the run has resumed."""
        return seeded(device_of(model), int(random_stream("scoring", seed, part).integers(2**32)))

    task.scorecard = Scorecard(checkpointer.state.scores if checkpointer else None, after_part, own_random_numbers)
    with torch.no_grad(), seeded(device_of(model), seed), ExitStack() as open_bars:
        return task.evaluate(model.eval())


def _finished_run(job: Job, trainer: Trainer, evaluation: Evaluation) -> Run:
    state = trainer.state
    environment = describe_environment(trainer.device) | {"processes": trainer.ranks.total}
    environment["path"] = ", then ".join(state.paths)
    if trainer.execution.compile:
        environment["torch_compile"] = True
    if trainer.device.type == "cuda":
        environment["tf32"] = trainer.execution.tf32
    return Run(
        config=trainer.config,
        metrics=evaluation.metrics,
        history=state.history,
        details=dict(evaluation.details),
        n_parameters=state.n_parameters,
        cpu_seconds=round(state.cpu_seconds, 1),
        wall_seconds=round(state.wall_seconds, 1),
        environment=environment,
        source="trained",
        key=job.place.name,
        notes=list(job.notes),
        commit=state.code.commit,
        clean=state.code.clean,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
    )
