"""The networks and budgets that the modular studies share."""

from typing import Any

Settings = dict[str, Any]

# Narrow and deep, with a long cooldown: at equal cost that gave the most precise angles.
LAPTOP: Settings = {
    "n_layers": 5,
    "n_heads": 4,
    "d_model": 48,
    "d_mlp": 96,
    "steps": 4000,
    "batch_size": 128,
    "optimizer": "muon",
    "lr": 3e-3,
    "weight_decay": 0.05,
    "cooldown": 0.9,
}
TINY: Settings = {"d_model": 32, "d_mlp": 64, "batch_size": 64, "steps": 1500, "n_checks": 10}
SMOKE: Settings = LAPTOP | {
    "n_layers": 2,
    "d_model": 32,
    "d_mlp": 64,
    "steps": 150,
    "batch_size": 64,
    "cooldown": 0.4,
    "n_terms": 3,
    "test_size": 500,
}
FULL: Settings = LAPTOP | {"n_heads": 2, "d_model": 64, "d_mlp": 128}
# The largest N that each budget is for. A longer sum needs more steps to leave the plateau, and each step costs more.
# Many small steps gave more precise angles than few large ones.
FULL_BUDGETS: dict[int, Settings] = {
    16: LAPTOP | {"steps": 13_000},
    32: {"steps": 24_000},
    64: {"n_layers": 4, "steps": 28_000},
    128: {"n_layers": 4, "steps": 24_000, "batch_size": 96},
}
# For a few minutes of a large GPU.
HEADLINE: Settings = LAPTOP | {"n_layers": 4, "d_model": 128, "d_mlp": 512, "precision": "bf16", "lr": 2e-3}
HEADLINE |= {"steps": 12_000, "batch_size": 1024}
PAPER: Settings = {
    "n_layers": 4,
    "n_heads": 4,
    "d_model": 256,
    "d_mlp": 1024,
    "block_biases": False,
    "final_norm": False,
    "small_start": True,
    "steps": 400_000,
    "batch_size": 250,
    "optimizer": "adamw",
    "lr": 3e-5,
    "weight_decay": 0.1,
    "clip": None,
    "schedule": "cosine",
    "warmup": 0.0025,
    "n_checks": 200,
}
