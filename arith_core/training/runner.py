"""Ask for runs: load the ones that exist, and train the rest."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import torch
from filelock import FileLock, Timeout
from torch import nn

from arith_core import _ledger
from arith_core._files import remove_leftovers
from arith_core._settings import varying_settings
from arith_core.errors import DivergedError, UserError
from arith_core.training.config import Config
from arith_core.training.device import choose_device
from arith_core.training.formats import NewerFormatError
from arith_core.training.loop import train
from arith_core.training.progress import say
from arith_core.training.ranks import Ranks
from arith_core.training.step import Execution
from arith_core.training.store import Run, Store
from arith_core.training.task import Task


def get_run(
    config: Config,
    *,
    fresh: bool = False,
    store: Store | None = None,
    device: str = "auto",
    quiet: bool = False,
    accumulate: int = 1,
    compile: bool = False,
) -> Run:
    """The stored or recorded run of `config`; trained if there is none, or if `fresh`.

    `accumulate` takes each batch in that many pieces, to save memory. `compile` uses `torch.compile`.
    """
    return get_runs(
        [config], fresh=fresh, store=store, device=device, quiet=quiet, accumulate=accumulate, compile=compile
    )[0]


def get_runs(
    configs: Iterable[Config],
    *,
    fresh: bool = False,
    store: Store | None = None,
    device: str = "auto",
    quiet: bool = False,
    accumulate: int = 1,
    compile: bool = False,
) -> list[Run]:
    """`get_run` for several configs. Every config and data file is checked before the first is trained."""
    if not isinstance(fresh, bool):
        raise UserError(f"fresh must be True or False, not {fresh!r}")
    configs, store, chosen = list(configs), store or Store(), choose_device(device)
    execution, ranks = Execution(accumulate, compile), Ranks.current()
    quiet = quiet or not ranks.leads
    runs = ranks.of_leader({config: run for config in configs if (run := _existing(config, store, fresh))})
    for run in runs.values():
        _note(run, store)
    tasks = {config: config.task() for config in dict.fromkeys(configs) if config not in runs}
    labels = {config: _label(config, configs) for config in tasks}
    if len(tasks) > 1 and not quiet:
        say(f"Loaded {len(runs)} runs; about to train {len(tasks)}:\n  " + "\n  ".join(labels.values()))
    for config, task in tasks.items():
        if not quiet:
            say(f"Training {labels[config]} on {chosen}")
        runs[config] = ranks.of_leader(_train_and_store(config, task, store, chosen, execution, fresh, quiet))
        _note(runs[config], store)
    return [runs[config] for config in configs]


def _existing(config: Config, store: Store, fresh: bool) -> Run | None:
    """With `fresh` there is none: a damaged record may then be replaced, but not a later release's."""
    try:
        run = store.find(config)
    except UserError as error:
        if not fresh or isinstance(error, NewerFormatError):
            raise
    return None if fresh else run


def _note(run: Run, store: Store) -> None:
    entry = {"key": run.config.key, "store": str(store.folder.absolute()), "config": run.config.model_dump(mode="json")}
    if Ranks.current().leads:
        _ledger.note("run", entry | run.model_dump(include={"source", "metrics", "cpu_seconds"}))


def _label(config: Config, among: Sequence[Config]) -> str:
    settings = config.model_dump()
    shown = [
        name
        for name in dict.fromkeys([*varying_settings([other.model_dump() for other in among]), "corpus", "steps"])
        if name in settings
    ]
    return f"{config.key} ({', '.join(f'{name}={settings[name]}' for name in shown)})"


def _train_and_store(
    config: Config,
    task: Task[Any, Any],
    store: Store,
    device: torch.device,
    execution: Execution,
    fresh: bool,
    quiet: bool,
) -> Any:
    """The run; or None, on a rank that does not lead."""
    ranks, checkpoint = Ranks.current(), store.path(config, ".checkpoint.safetensors")
    if not ranks.leads:
        return ranks.of_leader(None) or train(config, task, device, checkpoint, execution, quiet)
    store.folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store.path(config, ".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not quiet:
            say(f"Waiting for another process, which is training {config.key}")
        lock.acquire()
    try:
        remove_leftovers(store.folder, config.key)
        if finished_meanwhile := ranks.of_leader(_existing(config, store, fresh)):
            return finished_meanwhile
        run, model = cast(tuple[Run, nn.Module], train(config, task, device, checkpoint, execution, quiet))
        store.save(run, model)
        checkpoint.unlink(missing_ok=True)
        return run
    except DivergedError:
        checkpoint.unlink(missing_ok=True)
        raise
    finally:
        lock.release()
