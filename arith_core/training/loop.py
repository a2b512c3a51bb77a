"""The training loop."""

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch
from torch import nn

from arith_core.errors import DivergedError
from arith_core.training.checkpoint import TrainingState
from arith_core.training.config import Config
from arith_core.training.device import describe_environment, seeded
from arith_core.training.interrupts import deferred_interrupt
from arith_core.training.optimizers import build_optimizers
from arith_core.training.progress import progress, say
from arith_core.training.step import Execution, Stepper
from arith_core.training.store import Run
from arith_core.training.task import Task

CHECKPOINT_SECONDS = 30.0
# A large model is saved less often, so that saving stays a small share of the time.
WORK_PER_SAVE = 50
# Reading the loss waits for the device, so it is not done at every step.
_STEPS_BETWEEN_NAN_CHECKS = 50


def train(
    config: Config, task: Task[Any, Any], device: torch.device, checkpoint: Path, execution: Execution, quiet: bool
) -> tuple[Run, nn.Module] | None:
    """Train to the end, from `checkpoint` if it exists. The caller's random state is left as it was.

    Of several ranks, only the first gets a result.
    """
    with seeded(device, config.seed), torch.enable_grad():
        # Built on the CPU, so that a seed gives the same first weights on every device.
        model = task.build_model().to(device)
        state = TrainingState(model, build_optimizers(model, config), torch.zeros((), device=device))
        if checkpoint.exists():
            state.restore(checkpoint, config.key)
            if not quiet:
                say(f"Resuming {config.key} from step {state.step:,}")
        stepper = Stepper(config, task, state, execution)
        if not stepper.ranks.leads:
            for pieces in stepper.upcoming(prefetch=device.type != "cpu"):
                stepper.step(pieces)
            return None
        _take_steps(stepper, checkpoint, quiet)
        with torch.no_grad():
            evaluation = task.evaluate(model.eval())
    _require_finite(evaluation.metrics.values(), config, state.step)
    run = Run(
        config=config,
        metrics=evaluation.metrics,
        history=state.history,
        details=dict(evaluation.details),
        n_parameters=sum(weight.numel() for weight in model.parameters()),
        cpu_seconds=round(state.cpu_seconds, 1),
        wall_seconds=round(state.wall_seconds, 1),
        environment=describe_environment(device) | {"processes": stepper.ranks.total},
        source="trained",
        commit=state.code.commit,
        clean=state.code.clean,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return run, model


def _take_steps(stepper: Stepper, checkpoint: Path, quiet: bool) -> None:
    config, task, state = stepper.config, stepper.task, stepper.state
    # On a CPU, a second thread would only take time from the first.
    upcoming = stepper.upcoming(prefetch=stepper.device.type != "cpu")
    n_checks = min(config.n_checks, config.steps)
    check_steps = {config.steps * check // n_checks for check in range(1, n_checks + 1)}
    next_save = time.monotonic() + CHECKPOINT_SECONDS
    with progress(config.key, state.step, config.steps, quiet) as report, deferred_interrupt() as interrupt:
        while state.step < config.steps:
            cpu_start, wall_start = time.process_time(), time.monotonic()
            stepper.step(next(upcoming))
            point = _check(config, task, state) if state.step in check_steps else None
            now = time.monotonic()
            state.cpu_seconds += time.process_time() - cpu_start
            state.wall_seconds += now - wall_start
            stopping = interrupt.is_set()
            # The last step is saved too: the final evaluation can be long.
            saving = stopping or now >= next_save or state.step == config.steps
            if saving or state.step % _STEPS_BETWEEN_NAN_CHECKS == 0:
                _require_finite([state.loss_sum.item()], config, state.step)
            if saving:
                state.save(checkpoint, config.key)
                next_save = now + max(CHECKPOINT_SECONDS, WORK_PER_SAVE * (time.monotonic() - now))
            report(state.step, point)
            if stopping:
                break


def _check(config: Config, task: Task[Any, Any], state: TrainingState) -> dict[str, float]:
    """Add a point to the history: the mean training loss since the last one, and validation metrics."""
    since = state.history[-1]["step"] if state.history else 0
    with torch.no_grad():
        metrics = task.validate(state.model.eval())
    state.model.train()
    point = {"step": state.step, "loss": state.loss_sum.item() / (state.step - since), **metrics}
    _require_finite(point.values(), config, state.step)
    state.loss_sum.zero_()
    state.history.append(point)
    return point


def _require_finite(values: Iterable[float], config: Config, step: int) -> None:
    if not all(map(math.isfinite, values)):
        raise DivergedError(
            f"{config.key} diverged (NaN or infinity by step {step}), so no result was stored; "
            f"try a learning rate below lr={config.lr:g}"
        )
