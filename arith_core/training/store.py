"""Finished runs, as files named by the hash of their config."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from pydantic import BaseModel, ConfigDict, InstanceOf, ValidationError
from torch import nn

from arith_core._files import write_text
from arith_core._locations import pretrained_dir, recorded_dir, store_dir
from arith_core.errors import UserError
from arith_core.training.config import Config
from arith_core.training.device import seeded
from arith_core.training.formats import FORMAT_VERSION, check_header, damaged, read_header, read_tensors, write_tensors

AnyConfig = TypeVar("AnyConfig", bound=Config)
# A run's files are its key with these endings.
RECORD, WEIGHTS, CHECKPOINT, LOCK = ".json", ".safetensors", ".checkpoint.safetensors", ".lock"


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    config: InstanceOf[Config]
    metrics: dict[str, float]
    history: list[dict[str, int | float]]  # step, mean training loss and validation metrics
    details: dict[str, Any]
    n_parameters: int
    cpu_seconds: float  # of the training steps and their checks, without the final evaluation
    wall_seconds: float
    environment: dict[str, Any]
    source: Literal["trained", "stored", "recorded"]
    # The first release's records lack these three.
    commit: str | None = None
    clean: bool | None = None  # False: some file differed from the commit
    date: str | None = None  # when training ended, in UTC

    def __repr__(self) -> str:
        return f"Run({self.config.key}, {self.source}, {self.metrics})"


class Store:
    """The user's runs in `folder`, in front of the project's read-only `recorded` ones."""

    def __init__(self, folder: str | Path | None = None, recorded: str | Path | None = None) -> None:
        self.folder = Path(folder) if folder is not None else store_dir()
        self.recorded = Path(recorded) if recorded is not None else recorded_dir()

    def path(self, config: Config, suffix: str = RECORD) -> Path:
        return self.folder / f"{config.key}{suffix}"

    def find(self, config: Config) -> Run | None:
        """The run of this config, if there is one. Never trains."""
        own = self.path(config)
        if own.exists():
            return _read(own, config, "stored")
        recorded = self.recorded / own.name
        return _read(recorded, config, "recorded") if recorded.exists() else None

    def saved_step(self, config: Config) -> int | None:
        """How far an unfinished run has got."""
        path = self.path(config, CHECKPOINT)
        return int(read_header(path, config.key)["step"]) if path.exists() else None

    def save(self, run: Run, model: nn.Module) -> None:
        key = run.config.key
        record = {
            "format": FORMAT_VERSION,
            "key": key,
            "study": run.config.study,
            "config": run.config.model_dump(mode="json"),
            **run.model_dump(exclude={"config", "source"}),
        }
        lines = (f"{json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in record.items())
        text = "{\n" + ",\n".join(lines) + "\n}\n"
        # The record goes last: once it exists, so do the weights.
        write_tensors(self.path(run.config, WEIGHTS), key, model.state_dict())
        write_text(self.path(run.config), text)

    def load_model(self, config: Config) -> nn.Module:
        """The trained network, on the CPU and in evaluation mode."""
        path = self.path(config, WEIGHTS)
        if not path.exists():
            raise UserError(f"{self.folder} has no weights for {config.key}; train it here with fresh=True")
        weights, _ = read_tensors(path, config.key)
        with seeded(torch.device("cpu"), config.seed):
            model = config.build_model()
        model.load_state_dict(weights)
        return model.eval()


def shipped_config(name: str, study: type[AnyConfig]) -> AnyConfig:
    """The config of the one run in `pretrained/name`."""
    (record,) = (pretrained_dir() / name).glob("*.json")
    return study(**json.loads(record.read_bytes())["config"])


def load_shipped(name: str, study: type[Config]) -> nn.Module:
    return Store(pretrained_dir() / name).load_model(shipped_config(name, study))


def _read(path: Path, config: Config, source: str) -> Run:
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from None
    check_header(record, config.key, path)
    settings, stored = config.model_dump(mode="json"), record.get("config")
    if not isinstance(stored, dict) or any(
        settings.get(name) != value for name, value in stored.items() if name in settings
    ):
        raise damaged(path, "its config is not the one that its name stands for")
    try:
        return Run(**{**record, "config": config, "source": source})
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{first['loc'][0]}: {first['msg']}") from None
