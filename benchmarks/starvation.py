"""What keeps a GPU waiting, measured without one: operators on the meta device, and the host's time for a batch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from arith_core._execution import Execution
from arith_core.batch.presets import preset_config
from arith_core.training import Config
from arith_core.training.step import Stepper
from benchmarks.measure import Peers, Work, measure

_META = torch.device("meta")
_STEPS = 20
_PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "sequences": ("sequences", {}),
    "multiplication": ("multiplication", {}),
    "addition": ("coupling", {}),
    "addition without a scratchpad": ("coupling", {"scratchpad": False}),
}


class _Counter(TorchDispatchMode):  # type: ignore[no-untyped-call]
    count = 0

    def __torch_dispatch__(self, operator: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        self.count += not operator.is_view
        return operator(*arguments, **(options or {}))


def _batches(config: Config) -> Work:
    task = config.task()
    task.training_device = _META
    for step in range(_STEPS):  # templates are made once for each shape
        task.batches(step)
    return lambda: all(task.batches(step) for step in range(_STEPS, 2 * _STEPS))


def paper_steps(_: Peers) -> Iterator[str]:
    for name, (preset, settings) in _PRESETS.items():
        config = preset_config(preset, {"scale": "paper", **settings})
        stepper = Stepper.at_start(config, config.task(), _META, Execution())
        pieces = stepper.pieces(0)
        with _Counter() as counter:  # type: ignore[no-untyped-call]
            stepper.gradient(pieces)
        milliseconds = 1000 * measure(partial(_batches, config)).seconds / _STEPS
        operators = f"{counter.count:,} operators that are no views, in {len(pieces)} pieces"
        yield f"{name}: {operators}; {milliseconds:.1f} ms for the batches"
