"""The paper's study: its scales, and its task."""

from typing import Any, ClassVar

from arith_core.sequences.settings import SequencesSettings
from arith_core.sequences.task import SequencesTask

LAPTOP: dict[str, Any] = {
    "n_layers": 2,
    "n_heads": 4,
    "d_model": 96,
    "d_mlp": 192,
    "steps": 1000,
    "batch_size": 32,
    "micro_batches": 3,
    "optimizer": "muon",
    "lr": 5e-3,
    "n_checks": 5,
    "test_part": "test",
    "test_size": 5000,
    "next_size": 3000,
}
_SMOKE = LAPTOP | {
    "n_layers": 1,
    "d_model": 32,
    "d_mlp": 64,
    "steps": 200,
    "batch_size": 8,
    "micro_batches": 1,
    "lr": 1e-2,
    "n_checks": 4,
    "test_part": "validation",
    "test_size": 60,
    "next_size": 20,
}
_AUTHORS_METHOD = {"head_weight": 0.1, "outward_window": True, "test_part": "test", "next_size": 10_000}
FULL: dict[str, Any] = _AUTHORS_METHOD | {
    "n_layers": 4,
    "n_heads": 4,
    "d_model": 128,
    "d_mlp": 256,
    "steps": 16_000,
    "batch_size": 64,
    "micro_batches": 6,
    "optimizer": "soap",
    "lr": 3e-3,
    "weight_decay": 0.03,
    "warmup": 0.01,
    "cooldown": 0.6,
    "n_checks": 40,
}
# The paper's Small network, for some minutes of a large GPU.
_HEADLINE = FULL | {
    "n_layers": 6,
    "d_model": 256,
    "d_mlp": 1024,
    "precision": "bf16",
    "steps": 10_000,
    "batch_size": 256,
    "optimizer": "muon",
    "lr": 2e-3,
}
_PAPER: dict[str, Any] = _AUTHORS_METHOD | {
    "activation": "relu",
    "final_norm": False,
    "input_norm": True,
    "gentle_film": True,
    "dropout": 0.2,
    "steps": 548_000,  # 200 epochs of 175,404 sequences
    "batch_size": 64,
    "micro_batches": 8,
    "optimizer": "adamw",
    "lr": 5e-5,
    "weight_decay": 0.01,
    "schedule": "one_cycle",
    "warmup": 0.1,
    "n_checks": 200,
}


class PublishedConfig(SequencesSettings):
    study: ClassVar = "sequences"
    scales: ClassVar = {
        "smoke": _SMOKE,
        "quick": LAPTOP | {"steps": 700, "test_part": "validation", "test_size": 3000, "next_size": 500},
        "laptop": LAPTOP,
        "full": FULL,
        "headline": _HEADLINE,
        "paper_small": _PAPER | {"n_layers": 6, "n_heads": 4, "d_model": 256, "d_mlp": 1024},
        "paper_middle": _PAPER | {"n_layers": 8, "n_heads": 8, "d_model": 512, "d_mlp": 2048},
        "paper": _PAPER | {"n_layers": 12, "n_heads": 12, "d_model": 768, "d_mlp": 3072},  # Large
    }

    def task(self) -> SequencesTask:
        return SequencesTask(self)
