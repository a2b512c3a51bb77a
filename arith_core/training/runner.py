"""Ask for runs: load the ones that exist, and train the rest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from filelock import FileLock, Timeout

from arith_core import _ledger
from arith_core._execution import Execution, deadline_after
from arith_core._files import remove_leftovers
from arith_core._settings import varying_settings
from arith_core.errors import DivergedError, StoppedError, UserError
from arith_core.training.config import Config
from arith_core.training.device import choose_device, slow_bf16_advice
from arith_core.training.formats import NewerFormatError
from arith_core.training.loop import train
from arith_core.training.progress import say
from arith_core.training.ranks import Ranks
from arith_core.training.store import CHECKPOINT, LOCK, Run, Store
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
    tf32: bool = False,
    minutes: float | None = None,
) -> Run:
    """The stored or recorded run of `config`; trained if there is none, or if `fresh`.

    `accumulate` takes each batch in that many pieces, to save memory. `compile` uses `torch.compile`. `tf32` lets a
    GPU train with faster, rounder matrix products. After `minutes`, the run is saved and `StoppedError` is raised.
    """
    (run,) = get_runs(
        [config],
        fresh=fresh,
        store=store,
        device=device,
        quiet=quiet,
        accumulate=accumulate,
        compile=compile,
        tf32=tf32,
        minutes=minutes,
    )
    return run


def get_runs(
    configs: Iterable[Config],
    *,
    fresh: bool = False,
    store: Store | None = None,
    device: str = "auto",
    quiet: bool = False,
    accumulate: int = 1,
    compile: bool = False,
    tf32: bool = False,
    minutes: float | None = None,
) -> list[Run]:
    """`get_run` for several configs. Every config and data file is checked before the first is trained."""
    if not isinstance(fresh, bool):
        raise UserError(f"fresh must be True or False, not {fresh!r}")
    execution = Execution(device, accumulate, compile, tf32, deadline_after(minutes))
    return provide_runs(list(configs), store or Store(), execution, fresh, quiet)


def provide_runs(
    configs: Sequence[Config], store: Store, execution: Execution, fresh: bool = False, quiet: bool = False
) -> list[Run]:
    ranks = Ranks.current()
    execution = execution.with_inherited()
    request = _Request(store, choose_device(execution.device), execution, fresh, quiet or not ranks.leads)

    runs = ranks.of_leader({config: run for config in configs if (run := request.existing(config))})
    for run in runs.values():
        _note(run, request.store)

    tasks = {config: config.task() for config in dict.fromkeys(configs) if config not in runs}
    labels = {config: _label(config, configs) for config in tasks}
    if len(tasks) > 1:
        request.say(f"Loaded {len(runs)} runs; about to train {len(tasks)}:\n  " + "\n  ".join(labels.values()))
    for config, task in tasks.items():
        request.say(f"Training {labels[config]} on {request.device}")
        if config.precision == "bf16" and (advice := slow_bf16_advice(request.device)):
            request.say(advice)
        runs[config] = request.train_on_all_ranks(config, task)
        _note(runs[config], request.store)
    return [runs[config] for config in configs]


@dataclass(frozen=True)
class _Request:
    store: Store
    device: torch.device
    execution: Execution
    fresh: bool
    quiet: bool

    def say(self, message: str) -> None:
        if not self.quiet:
            say(message)

    def existing(self, config: Config) -> Run | None:
        """With `fresh` there is none: a damaged record may then be replaced, but not a later release's."""
        try:
            run = self.store.find(config)
        except UserError as error:
            if not self.fresh or isinstance(error, NewerFormatError):
                raise
        return None if self.fresh else run

    def train_on_all_ranks(self, config: Config, task: Task[Any, Any]) -> Run:
        """The leader tells the others how it ended."""
        ranks = Ranks.current()
        outcome: Run | StoppedError | KeyboardInterrupt | None = None
        try:
            outcome = self._lead(config, task) if ranks.leads else self._follow(config, task)
        except (StoppedError, KeyboardInterrupt) as stop:
            outcome = stop
        outcome = ranks.of_leader(outcome)
        if isinstance(outcome, BaseException):
            raise outcome
        assert outcome is not None
        return outcome

    def _follow(self, config: Config, task: Task[Any, Any]) -> Run | None:
        finished_meanwhile: Run | None = Ranks.current().of_leader(None)
        if not finished_meanwhile:
            train(config, task, self.device, self.store.path(config, CHECKPOINT), self.execution, self.quiet)
        return finished_meanwhile

    def _lead(self, config: Config, task: Task[Any, Any]) -> Run:
        checkpoint = self.store.path(config, CHECKPOINT)
        with self._sole_trainer_of(config):
            remove_leftovers(self.store.folder, config.key)
            if finished_meanwhile := Ranks.current().of_leader(self.existing(config)):
                return finished_meanwhile
            try:
                trained = train(config, task, self.device, checkpoint, self.execution, self.quiet)
            except DivergedError:
                checkpoint.unlink(missing_ok=True)
                raise
            assert trained is not None
            run, model = trained
            self.store.save(run, model)
            checkpoint.unlink(missing_ok=True)
            return run

    @contextmanager
    def _sole_trainer_of(self, config: Config) -> Iterator[None]:
        self.store.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.store.path(config, LOCK))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self.say(f"Waiting for another process, which is training {config.key}")
            try:
                lock.acquire(timeout=max(0.0, self.execution.seconds_left()))
            except Timeout:
                raise StoppedError(f"another process is still training {config.key}") from None
        try:
            yield
        finally:
            lock.release()


def _note(run: Run, store: Store) -> None:
    if Ranks.current().leads:
        entry = {"key": run.config.key, "store": str(store.folder.absolute())}
        entry |= run.model_dump(include={"source", "metrics", "cpu_seconds"})
        _ledger.note("run", entry | {"config": run.config.model_dump(mode="json")})


def _label(config: Config, among: Sequence[Config]) -> str:
    settings = config.model_dump()
    varying = varying_settings([other.model_dump() for other in among])
    shown = [name for name in dict.fromkeys([*varying, "corpus", "steps"]) if name in settings]
    return f"{config.key} ({', '.join(f'{name}={settings[name]}' for name in shown)})"
