"""The protocol: equal budgets, a learning rate for each method chosen on validation data, and then fresh seeds."""

import math
import shlex
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from arith_core import evidence
from arith_core.batch.slurm import Allocation, require_slurm, run_on_slurm
from arith_core.batch.sweep import default_jobs, early_end, run_sweep, start_afresh
from arith_core.batch.sweep_file import Point
from arith_core.batch.values import as_typed
from arith_core.comparison.report import Comparison
from arith_core.comparison.results import Result
from arith_core.comparison.tracks import Method, Own, Track, track_for
from arith_core.errors import DivergedError, RunError
from arith_core.files import output_dir
from arith_core.studies import preset_config
from arith_core.training import Config, Run, Store
from arith_core.training.capacity import require_room
from arith_core.training.device import hardware_name, seeded
from arith_core.training.execution import Execution, deadline_after
from arith_core.training.loop import Trainer
from arith_core.training.progress import say
from arith_core.training.request import Request
from arith_guess.errors import OneLineError, UserError

RATE_FACTOR, MOST_WIDENINGS = 3, 3  # of the grid of learning rates
_EQUAL_LOSSES = 0.01
_SMOKE = {"steps": 10, "n_checks": 1}  # a comparison is dozens of runs
_SECONDS_WORTH_A_PROCESS = 10.0  # of a run; a process takes a few to start

Settings = dict[str, Any]


def compare(
    task: str | Path | type[Config],
    *methods: Own,
    scale: str = "laptop",
    seeds: int | Sequence[int] = evidence.FEWEST_SEEDS,
    lr: float | Sequence[float] | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    minutes: float | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Comparison:
    """Tune, train and test each method on the task. Runs that are stored or recorded are not trained again.

    A method is a built-in name, an import path, or a function or class; with none, all the task's baselines.
    `seeds` is a count or a list. `lr` is the grid to start from; a single number is taken as it is, and not tuned.
    `settings` change the task, the network or the budget, for all methods alike.
    """
    execution = Execution(device, deadline=deadline_after(minutes))
    settings = {"scale": scale, "seeds": seeds, "lr": lr, **settings}
    return Protocol(task, methods, settings, execution, fresh, quiet, jobs).carry_out()


@dataclass(eq=False)
class _Entrant:
    method: Method
    settings: Settings  # all but the learning rate and the seed
    for_tuning: Settings
    rates: list[float]
    first_guess: float  # the middle of the first grid
    widenings: int = 0
    trials: dict[float, Run | None] = field(default_factory=dict)  # None: it diverged
    runs: dict[int, Run] = field(default_factory=dict)
    seconds: float = 0.0  # that a run's training would take here


class Protocol:
    def __init__(
        self,
        task: str | Path | type[Config],
        methods: Sequence[Own],
        settings: Mapping[str, Any],
        execution: Execution,
        fresh: bool = False,
        quiet: bool = False,
        jobs: int | None = None,
        cluster: Allocation | None = None,
    ) -> None:
        """All that can be refused without a step of training is refused here."""
        self.track: Track = track_for(task)
        self.command = _command(task, methods, settings)
        self.request, self.jobs, self.cluster = Request(Store(), execution, fresh, quiet), jobs, cluster
        settings = dict(settings)
        self.seeds, given_rates = _seeds(settings.pop("seeds", evidence.FEWEST_SEEDS)), settings.pop("lr", None)
        if "seed" in settings:
            raise UserError("a comparison takes several seeds: give seeds=5, or seeds=[0, 1, 2]")
        if cluster is not None:
            require_slurm()

        chosen = [self.track.method(one) for one in methods or self.track.baselines]
        if twice := [one.name for one in chosen if [other.name for other in chosen].count(one.name) > 1]:
            raise UserError(f"two of the methods are called {twice[0]}")
        self.entrants = [self._entrant(method, settings, given_rates) for method in chosen]
        by_name = {entrant.method.name: entrant for entrant in self.entrants}
        for entrant in self.entrants:
            entrant.settings = by_name.get(entrant.method.scored_by, entrant).settings

    def _entrant(self, method: Method, settings: Settings, given_rates: Any) -> _Entrant:
        if clash := [name for name in method.settings if name in settings]:
            raise UserError(f"{clash[0]} is what makes the method {method.name}, so it cannot be set for all methods")
        budget = _SMOKE if settings.get("scale") == "smoke" else {}
        own = {"scale": "laptop", **self.track.settings, **budget, **method.settings, **settings}
        with _blamed_on(method):
            config = self._config(own)
        if given_rates is None:
            rates = [_rounded(config.lr * RATE_FACTOR**power) for power in (-1, 0, 1)]
        else:
            listed = given_rates if isinstance(given_rates, list | tuple) else [given_rates]
            rates = sorted(one.lr for one in config.vary(lr=listed))
        return _Entrant(method, own, self.track.for_tuning(config), rates, rates[len(rates) // 2])

    def _config(self, settings: Settings) -> Config:
        return preset_config(self.track.study, settings)

    def carry_out(self) -> Comparison:
        """In rounds, since a method's next runs depend on its last. Within a round, all may train at once."""
        missing = self._missing()
        if missing:
            self._try_out_and_announce(missing)
        n_trained = 0
        while missing:
            self._train(missing, n_trained)
            n_trained += len(missing)
            missing = self._missing()
        return Comparison(self.track, [self._result(entrant) for entrant in self.entrants], self.command)

    def at_hand(self) -> Comparison:
        """Of the methods that need no training."""
        unfinished = [entrant for entrant, _ in self._missing()]
        return Comparison(self.track, [self._result(one) for one in self.entrants if one not in unfinished], None)

    def runs_so_far(self) -> list[Run]:
        return [run for entrant in self.entrants for run in (*entrant.trials.values(), *entrant.runs.values()) if run]

    # What is to be trained.

    def _missing(self) -> list[tuple[_Entrant, Settings]]:
        """It first takes in every run that is stored or recorded."""
        missing = []
        for entrant in self.entrants:
            while wanted := self._wanted(entrant):
                with _blamed_on(entrant.method):
                    absent = [one for one in wanted if not self._take(entrant, one, self.request.found)]
                if absent:
                    missing += [(entrant, settings) for settings in absent]
                    break
        return missing

    def _wanted(self, entrant: _Entrant) -> list[Settings]:
        """The learning rates that are still to be tried; or once the best is known, the seeds."""
        rates = entrant.rates
        if len(rates) > 1 and len(entrant.trials) == len(rates) and entrant.widenings < MOST_WIDENINGS:
            best = self._best_rate(entrant)
            if best in (rates[0], rates[-1]):
                further = best / RATE_FACTOR if best == rates[0] else best * RATE_FACTOR
                entrant.rates, entrant.widenings = sorted([*rates, _rounded(further)]), entrant.widenings + 1
        if len(rates) > 1 and (untried := [rate for rate in entrant.rates if rate not in entrant.trials]):
            tuning = entrant.settings | entrant.for_tuning | {"seed": evidence.FIRST_TUNING_SEED}
            return [tuning | {"lr": rate} for rate in untried]
        best = self._best_rate(entrant)
        if entrant.trials and entrant.trials[best] is None:
            raise RunError(f"{entrant.method.name} diverged at every learning rate, down to {best:g}")
        return [entrant.settings | {"lr": best, "seed": seed} for seed in self.seeds if seed not in entrant.runs]

    def _best_rate(self, entrant: _Entrant) -> float:
        """By validation accuracy inside the training range, and then by the loss.

        Several rates may solve that range perfectly. Their losses then differ by noise, so the first guess stands.
        """
        ends = {rate: run.history[-1] for rate, run in entrant.trials.items() if run}
        if not ends:
            return entrant.rates[0]
        accuracy = max(end[self.track.validation] for end in ends.values())
        losses = {rate: end["loss"] for rate, end in ends.items() if end[self.track.validation] == accuracy}
        lowest = min(losses.values())
        tied = [rate for rate, loss in losses.items() if math.isclose(loss, lowest, rel_tol=_EQUAL_LOSSES)]
        return min(tied, key=lambda rate: abs(math.log(rate / entrant.first_guess)))

    def _take(self, entrant: _Entrant, settings: Settings, get: Callable[[Config], Run | None]) -> bool:
        run = get(self._config(settings))
        if run is not None:
            self._keep(entrant, settings, run)
        return run is not None

    def _keep(self, entrant: _Entrant, settings: Settings, run: Run | None) -> None:
        if settings["seed"] == evidence.FIRST_TUNING_SEED:
            entrant.trials[settings["lr"]] = run
        elif run is None:
            name, seed = entrant.method.name, settings["seed"]
            raise RunError(f"{name} diverged with seed {seed} at lr={settings['lr']:g}; give lower rates as lr=[...]")
        else:
            entrant.runs[settings["seed"]] = run

    def _n_left(self, entrant: _Entrant) -> int:
        n_trials = len(entrant.rates) - len(entrant.trials) if len(entrant.rates) > 1 else 0
        return n_trials + len(self.seeds) - len(entrant.runs)

    # Training it.

    def _try_out_and_announce(self, missing: Sequence[tuple[_Entrant, Settings]]) -> None:
        """Two steps of each method show whether it works, and what it costs."""
        device = torch.device("cpu") if self.cluster else self.request.device
        unfinished = {entrant.method.name: (entrant, settings) for entrant, settings in missing}.values()
        for entrant, settings in unfinished:
            config = self._config(settings)
            with _blamed_on(entrant.method):
                entrant.seconds = config.steps * _seconds_per_step(config, device, self.request.execution.accumulate)
        n_runs = sum(self._n_left(entrant) for entrant in self.entrants)
        minutes = sum(self._n_left(entrant) * entrant.seconds for entrant in self.entrants) / 60
        names = ", ".join(entrant.method.name for entrant, _ in unfinished)
        self._say(
            f"To train: {n_runs} runs of {names}, and one more each time that a grid of learning rates widens. One "
            f"after another on {hardware_name(device)}, that is at most about {minutes:,.1f} minutes, and their tests. "
            "If you stop it, the same request goes on from there."
        )

    def _train(self, missing: Sequence[tuple[_Entrant, Settings]], n_before: int) -> None:
        if self._takes_processes(missing):
            self._train_in_processes(missing)
            return
        for number, (entrant, settings) in enumerate(missing, start=n_before + 1):
            total = number - 1 + sum(map(self._n_left, self.entrants))
            self._say(f"Run {number} of {total}: {_label(entrant, settings)}")
            # A short run has nothing to add to that line.
            quiet = self.request.quiet or entrant.seconds < _SECONDS_WORTH_A_PROCESS
            request = Request(self.request.store, self.request.execution, self.request.fresh, quiet)
            try:
                with _blamed_on(entrant.method):
                    run: Run | None = request.runs([self._config(settings)])[0]
            except DivergedError:
                run = None
            self._keep(entrant, settings, run)

    def _takes_processes(self, missing: Sequence[tuple[_Entrant, Settings]]) -> bool:
        """Another process can import a module, but not what a notebook has defined."""
        if self.cluster:
            return True
        if self.command is None or (self.jobs or default_jobs(self.request.execution.device)) == 1:
            return False
        return len(missing) > 1 and max(entrant.seconds for entrant, _ in missing) >= _SECONDS_WORTH_A_PROCESS

    def _train_in_processes(self, missing: Sequence[tuple[_Entrant, Settings]]) -> None:
        out, execution = output_dir() / "compare", self.request.execution
        points = [
            Point(str(self.track.study), settings, {"method": entrant.method.name} | _varied(settings), None)
            for entrant, settings in missing
        ]
        distinct = list({point.name: point for point in points}.values())  # two methods may share a run
        if self.request.fresh:
            start_afresh(distinct, out)
        if self.cluster:
            outcomes = run_on_slurm(distinct, out, self.cluster, execution, lambda _: None)
            stop = early_end(outcomes, None)
        else:
            outcomes, stop = run_sweep(distinct, out, self.jobs, execution, lambda _: None)
        if stop is not None:
            raise stop
        causes = {outcome.point.name: outcome.cause for outcome in outcomes}
        for (entrant, settings), point in zip(missing, points, strict=True):
            if DivergedError.MARK in causes[point.name]:
                self._keep(entrant, settings, None)
            elif causes[point.name] or not self._take(entrant, settings, self.request.store.find):
                cause = (
                    causes[point.name] or "its code draws random numbers that no seed fixes, so no run can be reused"
                )
                raise RunError(f"{_label(entrant, settings)} failed: {cause}. The finished runs are kept")

    def _result(self, entrant: _Entrant) -> Result:
        runs = [entrant.runs[seed] for seed in self.seeds]
        return Result(self.track, entrant.method, runs, dict(sorted(entrant.trials.items())))

    def _say(self, message: str) -> None:
        if not self.request.quiet:
            say(message)


def _seeds(given: Any) -> list[int]:
    seeds = list(range(given)) if type(given) is int else given
    is_sound = isinstance(seeds, list | tuple | range) and all(type(seed) is int and seed >= 0 for seed in seeds)
    if not (is_sound and 0 < len(seeds) == len(set(seeds))):
        raise UserError(f"seeds must be a count, or a list of different seeds such as [0, 1, 2], not {given!r:.40}")
    if max(seeds) >= evidence.FIRST_TUNING_SEED:
        raise UserError(f"seeds from {evidence.FIRST_TUNING_SEED} are kept for tuning, so give lower ones")
    return list(seeds)


def _rounded(rate: float) -> float:
    return float(f"{rate:.2g}")


def _varied(settings: Settings) -> Settings:
    return {name: settings[name] for name in ("lr", "seed")}


def _label(entrant: _Entrant, settings: Settings) -> str:
    purpose = "tuning" if settings["seed"] == evidence.FIRST_TUNING_SEED else f"seed {settings['seed']}"
    return f"{entrant.method.name}, lr={settings['lr']:g}, {purpose}"


def _seconds_per_step(config: Config, device: torch.device, accumulate: int) -> float:
    """On the plain path. A first step is slow, so the second is timed."""
    require_room(config, device, accumulate)
    with seeded(device, config.seed), torch.enable_grad():
        task = config.task()
        task.audit()
        trainer = Trainer(config, task, device, Execution(accumulate=accumulate))
        with closing(trainer.loader.starting_at(0)) as batches:
            trainer.step(next(batches))
            start = time.perf_counter()
            trainer.step(next(batches) if config.steps > 1 else [])
            trainer.state.loss_sum.item()  # which waits for the device
    return time.perf_counter() - start


@contextmanager
def _blamed_on(method: Method) -> Iterator[None]:
    """Whatever a user's method raises becomes one line, with the place in their code."""
    try:
        yield
    except OneLineError as error:
        if isinstance(error, UserError) and method.is_own and method.name not in str(error):
            raise UserError(f"{method.name}: {error}") from None
        raise
    except Exception as error:
        if not method.is_own:
            raise
        libraries = str(Path(__file__).parents[1]), str(Path(torch.__file__).parents[1])
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
        own = [frame for frame in own if not frame.filename.endswith("contextlib.py")]
        place = f" in {own[-1].name}, line {own[-1].lineno}" if own else ""
        raise UserError(f"{method.name} raised {type(error).__name__}{place}: {error}") from None


def _command(task: object, methods: Sequence[Own], settings: Mapping[str, Any]) -> str | None:
    """None if a part of it exists only in the running program."""
    defaults = {"scale": "laptop", "seeds": evidence.FEWEST_SEEDS, "lr": None}
    changed = {name: value for name, value in settings.items() if name not in defaults or value != defaults[name]}
    try:
        pairs = [f"{name}={as_typed(value)}" for name, value in changed.items()]
    except TypeError:
        return None
    if not all(isinstance(word, str | Path) for word in (task, *methods)):
        return None
    return shlex.join(["arith", "compare", *map(str, (task, *methods)), *pairs])
