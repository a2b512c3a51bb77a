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
# The error is mostly the optimizer's own noise. SOAP, many small steps and a long tail of low rates each lower it.
FULL: Settings = LAPTOP | {"n_heads": 2, "batch_size": 48, "optimizer": "soap", "lr": 2e-3, "schedule": "one_cycle"}
FULL |= {"weight_decay": 0.01, "clip": 0.3}
# The largest N that each budget is for. A longer sum needs more steps to leave the plateau, and each step costs more.
FULL_BUDGETS: dict[int, Settings] = {
    16: {"steps": 26_000},
    32: {"steps": 22_000},
    64: {"steps": 64_000},
    128: {"steps": 40_000},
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
