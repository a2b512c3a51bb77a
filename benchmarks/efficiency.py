"""How much of the core's speed at a large matrix product a training step gets."""

from collections.abc import Iterator
from functools import partial

import torch

from arith_core.batch.flops import step_flops
from arith_core.batch.presets import preset_config
from benchmarks.measure import Peers, Work, measure
from benchmarks.steps import our_steps

_SIDE, _STEPS = 1500, 20


def _product() -> Work:
    matrix = torch.randn(_SIDE, _SIDE)
    return lambda: float((matrix @ matrix)[0, 0])


def training_steps(_: Peers) -> Iterator[str]:
    ceiling = 2 * _SIDE**3 / measure(_product, 10).seconds
    for preset in ("modular", "coupling", "sequences"):
        config = preset_config(preset, {"steps": _STEPS})
        timing = measure(partial(our_steps, config, _STEPS))
        speed = _STEPS * step_flops(config) / timing.seconds
        rates = f"{speed / 1e9:.1f} of {ceiling / 1e9:.1f} GFLOP/s, +{timing.mebibytes:.0f} MiB"
        yield f"{speed / ceiling:.0%}  {preset}: {rates}"
