"""All the state of an unfinished run, saved and restored."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from arith_core.training.device import get_rng_state, set_rng_state
from arith_core.training.formats import damaged, read_tensors, write_tensors
from arith_core.training.provenance import CodeVersion, code_version
from arith_core.training.task import device_of


@dataclass
class TrainingState:
    """The data needs no state of its own: each step's generator is made from the seed and the step."""

    model: nn.Module
    optimizers: list[torch.optim.Optimizer]
    loss_sum: Tensor  # since the last point of the history
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0
    code: CodeVersion = field(default_factory=code_version)

    def save(self, path: Path, key: str) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, optimizer in enumerate(self.optimizers):
            for index, slots in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}/{index}.{slot}": tensor for slot, tensor in slots.items()}
        device = device_of(self.model)
        tensors[f"rng/{device.type}"] = get_rng_state(device)
        tensors["loss/sum"] = self.loss_sum
        seconds = {"cpu_seconds": self.cpu_seconds, "wall_seconds": self.wall_seconds}
        write_tensors(path, key, tensors, step=self.step, history=self.history, code=self.code, **seconds)

    def restore(self, path: Path, key: str) -> None:
        tensors, header = read_tensors(path, key)
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for full_name, tensor in tensors.items():
            group, _, name = full_name.partition("/")
            groups[group][name] = tensor
        try:
            self.model.load_state_dict(groups["model"])
            for number, optimizer in enumerate(self.optimizers):
                _restore_optimizer(optimizer, groups[f"optimizer{number}"])
            self.loss_sum.copy_(groups["loss"]["sum"])
            self.step, self.history = header["step"], header["history"]
            self.cpu_seconds, self.wall_seconds = header["cpu_seconds"], header["wall_seconds"]
            self.code = self.code.continuing(CodeVersion(*header.get("code", ())))
        except (KeyError, RuntimeError, ValueError) as error:
            raise damaged(path, f"it does not fit the model: {error!r:.80}") from None
        device = device_of(self.model)
        # A run that moves to another kind of device goes on with that device's own dropout masks.
        if (rng := groups["rng"].get(device.type)) is not None:
            set_rng_state(device, rng)


def _restore_optimizer(optimizer: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        index, _, slot = name.partition(".")
        state[int(index)][slot] = tensor
    optimizer.load_state_dict({"state": dict(state), "param_groups": optimizer.state_dict()["param_groups"]})
