"""AdamW, Muon and the learning-rate schedules."""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from arith_core.nn import Transformer
from arith_core.training.config import Config
from arith_core.training.task import device_of


class Muon(torch.optim.Optimizer):
    """`torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`, but batched by shape, and in float32 unless `bf16`.

    torch's own orthogonalises in bfloat16, which most laptop CPUs emulate many times slower.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, bf16: bool = False) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})
        self.bf16 = bf16

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                state = self.state[matrix]
                if not state:
                    state["momentum"] = torch.zeros_like(matrix)
                state["momentum"].lerp_(matrix.grad, 1 - group["momentum"])
                by_shape[matrix.shape].append((matrix, matrix.grad.lerp(state["momentum"], group["momentum"])))
            for shape, pairs in by_shape.items():
                directions = torch.stack([direction for _, direction in pairs])
                updates = _orthogonalise(directions.bfloat16() if self.bf16 else directions)
                # This scale gives the update AdamW's usual size, so that one learning rate serves both.
                step_size = group["lr"] * 0.2 * math.sqrt(max(shape))
                for (matrix, _), update in zip(pairs, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=step_size)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring the singular values near 1."""
    tall = matrices.shape[-2] > matrices.shape[-1]
    x = matrices.mT if tall else matrices
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp_min(1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


def build_optimizers(model: nn.Module, config: Config) -> list[torch.optim.Optimizer]:
    """Muon takes only the matrices inside transformer blocks. Biases and norms are never decayed."""
    bodies = [module for module in model.modules() if isinstance(module, Transformer) and config.optimizer == "muon"]
    hidden = [weight for body in bodies for weight in body.blocks.parameters() if weight.ndim == 2]
    taken = {id(weight) for weight in hidden}
    rest = [weight for weight in model.parameters() if id(weight) not in taken]
    adamw = torch.optim.AdamW(
        [
            {"params": [weight for weight in rest if weight.ndim >= 2], "weight_decay": config.weight_decay},
            {"params": [weight for weight in rest if weight.ndim < 2], "weight_decay": 0.0},
        ],
        lr=config.lr,
        betas=(0.9, config.beta2),
        fused=device_of(model).type in ("cpu", "cuda"),
    )
    return [adamw, Muon(hidden, config.lr, config.weight_decay, config.precision == "bf16")] if hidden else [adamw]


def learning_rate(config: Config, step: int) -> float:
    """The rate for `step`, counted from 0: a linear warm-up, then the config's schedule."""
    warmup = round(config.warmup * config.steps)
    if step < warmup:
        return config.lr * (step + 1) / warmup
    if config.schedule == "trapezoid":
        cooldown = min(config.cooldown * config.steps, config.steps - warmup)
        return config.lr * min(1.0, (config.steps - step) / max(cooldown, 1))
    floor = 0.1 if config.schedule == "cosine" else 0.0
    progress = (step - warmup) / (config.steps - warmup)
    return config.lr * (floor + (1 - floor) * (1 + math.cos(math.pi * progress)) / 2)
