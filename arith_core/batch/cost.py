"""What a sweep would cost, without running it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from arith_core.batch.presets import preset_config
from arith_core.batch.sweep import finished_earlier
from arith_core.batch.sweep_file import Point
from arith_core.training import Config, Store, Task
from arith_core.training.batches import to_device
from arith_core.training.optimizers import build_optimizers

_ASSUMED_FLOPS = 5e13  # a second: a round figure for one large GPU in bf16, and no measurement


def _without_weights(config: Config) -> tuple[Task[Any, Any], Any]:
    task = config.replace(precision="fp32").task()  # the meta device has no autocast
    with torch.device("meta"):
        return task, task.build_model()


def training_flops(config: Config, samples: int = 2, optimizer: bool = False) -> float:
    """The matrix products of the forward and backward passes, counted on a few steps' real batches.

    With `optimizer`, also those of Muon.
    """
    task, model = _without_weights(config)
    with FlopCounterMode(display=False) as counter, torch.enable_grad():
        for sample in range(samples):
            for batch in task.batches((2 * sample + 1) * config.steps // (2 * samples)):
                torch.autograd.backward(task.loss(model, to_device(batch, model)))
            for one in build_optimizers(model, config) if optimizer else ():
                one.step()
    return float(counter.get_total_flops()) / samples * config.steps


def estimated_flops(config: Config) -> float:
    """Three times the forward pass of the middle step, which is several times quicker to count."""
    task, model = _without_weights(config)
    with FlopCounterMode(display=False) as counter, torch.enable_grad():
        for batch in task.batches(config.steps // 2):
            task.loss(model, to_device(batch, model))
    return 3 * float(counter.get_total_flops()) * config.steps


def dry_run(points: Sequence[Point], out: Path) -> Iterator[str]:
    """A line for each job, and their total."""
    total, estimates = 0.0, dict[str, float]()
    for point in points:
        config = preset_config(point.program, point.parameters) if isinstance(point.program, str) else None
        if finished_earlier(point, out / point.name) or (config and Store().find(config)):
            cost = "done"
        elif config is None:
            cost = "set by the notebook"
        else:
            unseeded = config.replace(seed=0)
            if unseeded.key not in estimates:
                estimates[unseeded.key] = estimated_flops(unseeded)
            total += (flops := estimates[unseeded.key])
            cost = f"{flops:.1e} FLOPs"
        yield f"{cost:>19}  {point.label}"
    hours = f"{total / _ASSUMED_FLOPS / 3600:,.1f} hours if a GPU sustains {_ASSUMED_FLOPS / 1e12:.0f} TFLOP/s"
    yield f"{len(points)} jobs; {total:.1e} FLOPs of training, or {hours}. Evaluation comes on top."
