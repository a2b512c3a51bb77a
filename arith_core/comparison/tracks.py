"""The tasks on which methods are compared: each one's built-in methods, its scores, and its curve."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast, get_args

import numpy as np

from arith_core.coupling.config import AdditionConfig
from arith_core.coupling.learning.task import LearnConfig
from arith_core.coupling.schemes import Scheme
from arith_core.coupling.task import VALIDATION_SIZE, ScratchpadConfig
from arith_core.modular.scoring import chance
from arith_core.modular.task import ModularConfig
from arith_core.studies import preset_class
from arith_core.training import Config, Run
from arith_core.training.plugins import Plugin
from arith_guess.errors import UserError, unknown_name

Own = str | Callable[..., Any]  # an import path, or the function or class itself


class Method(NamedTuple):
    name: str
    settings: Mapping[str, Any]
    source: str = ""  # its key in references.bib
    metric: str | None = None  # if it has a score of its own, which stands for all of the track's
    note: str = ""  # what a reader of the report must know
    scored_by: str = ""  # a method that trains the same network and scores it further, so that both can share its runs
    is_own: bool = False  # a user's plug-in


class Curve(NamedTuple):
    xs: list[float]
    shares: list[float]
    trained_to: float | None  # the end of the training range, if x is a length


class Track(ABC):
    """`study` is what `arith train` takes, or a user's class."""

    built_in: ClassVar[Mapping[str, Method]]
    baselines: tuple[str, ...]  # those that are compared if none is named
    headline: ClassVar[str]  # the metric that ranks the methods
    inside: ClassVar[str | None]  # the one that shows whether the training range is mastered
    validation: ClassVar[str]  # in a run's history; it chooses the learning rate
    source: str = ""

    def __init__(self, name: str, study: str | type[Config], settings: Mapping[str, Any] = {}) -> None:
        self.name, self.study, self.settings = name, study, settings

    def method(self, given: Own) -> Method:
        if isinstance(given, str) and ":" not in given:
            name = "coupling" if given == "coupled" else given  # as the setting `positions` has it
            if name not in self.built_in:
                raise unknown_name("method", given, self.built_in)
            return self.built_in[name]
        if not (isinstance(given, str) or callable(given)):
            raise UserError(f"a method is a name, an import path, a function or a class, and not {given!r:.40}")
        try:
            plugin = Plugin.of(given)
        except ValueError as error:
            raise UserError(
                str(error) if isinstance(error, UserError) else f"{given} is no function or class"
            ) from None
        name = given if isinstance(given, str) else plugin.name.rpartition(":")[2].rpartition(".")[2]
        return Method(name, {self.setting_for(plugin): given}, is_own=True)

    @abstractmethod
    def setting_for(self, plugin: Plugin) -> str:
        """The setting of which a user's method is the value."""

    def for_tuning(self, config: Config) -> dict[str, Any]:
        """Nobody reads the test scores of a run that only tries a learning rate, so its test is small."""
        return {}

    @abstractmethod
    def columns(self, config: Config) -> dict[str, str]:
        """Metrics, with their headings."""

    @abstractmethod
    def curve(self, run: Run) -> Curve: ...

    @abstractmethod
    def axis_labels(self, config: Config) -> tuple[str, str]: ...

    @abstractmethod
    def in_words(self, run: Run) -> str:
        """The task and its test, for the paragraph of method."""


def _schemes(setting: str) -> dict[str, Method]:
    sources = {"nope": "kazemnejad2023", "learned": "gehring2017", "sinusoidal": "vaswani2017", "rope": "su2024"}
    sources |= {"fire": "li2024", "randomized": "ruoss2023", "abacus": "mcleish2024"}
    notes = {"randomized": "Randomized positions are applied to RoPE, from a range of twice the longest test."}
    return {name: Method(name, {setting: name}, sources[name], note=notes.get(name, "")) for name in get_args(Scheme)}


class Lengths(Track):
    """Position schemes, on a task that is trained inside a box of sizes and tested past it."""

    _NOTE = "Position coupling is given IDs that were designed for the task."
    _SHARP = "sharpened is position coupling with every attention score multiplied by 1.7 in tests."
    built_in: ClassVar = _schemes("positions") | {
        "coupling": Method("coupling", {"positions": "coupled"}, "cho2024", note=_NOTE),
        "sharpened": Method("sharpened", {"positions": "coupled", "sharpen": 1.7}, "cho2024", note=_SHARP),
    }
    headline, inside, validation = "far_corner", "box_corner", "box_corner"
    _TASKS: ClassVar = {
        "addition": "the sum of two numbers",
        "coupling": "the sum of many operands",
        "multiplication": "the product of two numbers",
        "parity": "the parity of a string of bits",
    }

    def __init__(self, name: str, study: str | type[Config]) -> None:
        super().__init__(name, study)
        self.baselines = tuple(self.built_in) if study == "addition" else ("nope", "rope", "fire", "coupling")
        self.source = "cho2025" if study in ("coupling", "multiplication", "parity") else ""

    def setting_for(self, plugin: Plugin) -> str:
        return "positions"

    def for_tuning(self, config: Config) -> dict[str, Any]:
        test_size = min(VALIDATION_SIZE, cast(ScratchpadConfig, config).test_size)
        return {"cell_size": 1, "test_size": test_size, "sharpen": 1.0}  # sharpening has no part in training

    def columns(self, config: Config) -> dict[str, str]:
        config = cast(ScratchpadConfig, config)
        return {"box_corner": f"at {_size(config, config.box)}", "far_corner": f"at {_size(config, config.far_corner)}"}

    def curve(self, run: Run) -> Curve:
        """On a grid of two sizes, along the line through the training box's corner."""
        config = cast(ScratchpadConfig, run.config)
        grid, axes = np.array(run.details["accuracy"]), list(config.axes.values())
        sizes = config.sizes_by_length()
        shares = [grid[tuple(map(list.index, axes, size))] for size in sizes]
        return Curve([size[-1] for size in sizes], shares, config.box[-1])

    def axis_labels(self, config: Config) -> tuple[str, str]:
        *others, last = (name.replace("_", " ") for name in cast(ScratchpadConfig, config).axes)
        return last + "".join(f", with the {other} in proportion" for other in others), "whole response right"

    def in_words(self, run: Run) -> str:
        config = cast(ScratchpadConfig, run.config)
        task = self._TASKS.get(config.study, config.study)
        if config.study in self._TASKS:
            task += ", with a scratchpad" if config.scratchpad else ", with no scratchpad"
        if isinstance(config, AdditionConfig):
            task += f". All methods get one format: {_FORMATS.get(config.layout, config.layout)}"
            task += f". The sums grow to their full length over the first {config.growth:.0%} of training" * bool(
                config.growth
            )
        if config.table_lr:
            task += f". Embedding tables have a learning rate of {config.table_lr:g}, which is not tuned"
        return (
            f"The task is {task}. Training goes up to {_size(config, config.box)}. A problem counts if greedy decoding "
            f"writes its whole response. A score in the table is on {config.test_size:,} test problems, and a point of "
            f"the curve on {config.cell_size:,}."
        )


_FORMATS = {
    "all_reversed": "the operands and the answer are padded to one length, and written from their lowest digit",
    "standard": "the operands and the answer are padded to one length, and the answer is written from its lowest digit",
}


def _size(config: ScratchpadConfig, size: tuple[int, ...]) -> str:
    if len(size) > 1:
        return " × ".join(map(str, size))
    (unit,) = config.axes
    return f"size {size[0]}" if unit == "sizes" else f"{size[0]} {unit}"


class Sums(Track):
    """Samplers and losses, on sums mod q. Every method is tested on uniform problems of the size that it trained on."""

    built_in: ClassVar = {
        method.name: method
        for method in (
            Method("default", {"sampler": "default"}),
            Method("uni", {"sampler": "uni"}, "saxena2025"),
            Method("inv_sqrt", {"sampler": "inv_sqrt"}, "saxena2025", scored_by="vernier"),
            Method("mse", {"sampler": "inv_sqrt", "alpha": 0.0}, note="mse is inv_sqrt without the regulariser."),
            Method(
                "auxiliary",
                {"sampler": "default", "auxiliary": True},
                "kikuchi2026",
                note="The auxiliary modulus is written from its paper's abstract and from summaries of its method.",
            ),
            Method(
                "vernier",
                {"sampler": "inv_sqrt", "vernier": True},
                metric="vernier_sum",
                note="The vernier asks a network trained with inv_sqrt several times, which builds in that a sum is "
                "linear. Only its exact answers are counted, in either column.",
            ),
        )
    }
    baselines = tuple(built_in)
    headline, inside, validation, source = "tau_1", None, "tau_1", "saxena2025"

    def setting_for(self, plugin: Plugin) -> str:
        """A loss takes an output and a target, and a sampler takes four arguments."""
        called = getattr(plugin.target, "forward", plugin.target)
        try:
            inspect.signature(called).bind(*range(4))
        except (TypeError, ValueError):
            return "loss"
        return "sampler"

    def for_tuning(self, config: Config) -> dict[str, Any]:
        return {"vernier": False}

    def columns(self, config: Config) -> dict[str, str]:
        return {"exact": "exact", "tau_1": "within 1% of q"}

    def curve(self, run: Run) -> Curve:
        return Curve([point["step"] for point in run.history], [point["tau_1"] for point in run.history], None)

    def axis_labels(self, config: Config) -> tuple[str, str]:
        return "training step", "validation answers within 1% of q, in one pass"

    def in_words(self, run: Run) -> str:
        config = cast(ModularConfig, run.config)
        guess = run.metrics.get("constant", chance(config.q, 0.01))
        return (
            f"The task is the {config.function} of {config.n_terms} terms mod q = {config.q}. A score is on "
            f"{config.test_size:,} uniform test problems, where chance is {guess:.1%} within 1% of q."
        )


class Examples(Track):
    """Position schemes, on a file of examples. Its longest tenth is the test of length."""

    built_in: ClassVar = _schemes("method")
    baselines = tuple(built_in)
    headline, inside, validation = "exact", "inside", "inside"

    def __init__(self, file: Path) -> None:
        super().__init__(file.name, "learn", {"examples": str(file.absolute()), "held_out_inside": 0.1})

    def setting_for(self, plugin: Plugin) -> str:
        return "method"

    def columns(self, config: Config) -> dict[str, str]:
        return {"inside": "at the training lengths", "exact": "on the longest"}

    def curve(self, run: Run) -> Curve:
        bins = run.details["by_length"]
        middles = [(one["shortest"] + one["longest"]) / 2 for one in bins]
        return Curve(middles, [one["exact"] for one in bins], run.details["longest_trained"])

    def axis_labels(self, config: Config) -> tuple[str, str]:
        return "characters in the query", "whole response right"

    def in_words(self, run: Run) -> str:
        details, share = run.details, cast(LearnConfig, run.config).held_out_inside
        n_inside = sum(one["n"] for one in details["by_length"]) - details["n_held_out"]
        (least, most), (least_held, most_held) = details["lengths"].values()
        return (
            f"The task is given by the examples in {self.name}. Training takes {details['n_trained']:,} of them, with "
            f"queries of {least} to {most} characters. Another {math.ceil(100 * share)}% of those lengths are held "
            f"out, half for validation and half ({n_inside:,}) for the test, and so are the longest "
            f"{details['n_held_out']:,}, of {least_held} to {most_held} characters. An example counts if greedy "
            "decoding writes its whole response."
        )


_NAMED = (*Lengths._TASKS, "modular")


def track_for(task: str | Path | type[Config]) -> Track:
    """`task` is a track's name, a file of examples, or a `TextConfig` as itself or by its import path."""
    if task == "modular":
        return Sums("modular", "modular")
    if task in _NAMED:
        return Lengths(str(task), str(task))
    if isinstance(task, str | Path) and (isinstance(task, Path) or Path(task).exists()):
        return Examples(Path(task))
    if isinstance(task, str) and ":" not in task:
        raise UserError(f"there is no such file, and it is an {unknown_name('task', task, _NAMED)}")
    study = preset_class(task) if isinstance(task, str) else task
    if not (isinstance(study, type) and issubclass(study, ScratchpadConfig)):
        raise UserError(
            f"a task is one of {', '.join(_NAMED)}, a file of examples or a TextConfig, unlike {task!r:.60}"
        )
    return Lengths(task if isinstance(task, str) else study.__name__, task if isinstance(task, str) else study)
