"""Time and peak memory, each measured in a process of its own."""

import importlib
import itertools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

Work = Callable[[], Any]
_MIB = 2**20 if sys.platform == "darwin" else 2**10  # the unit of ru_maxrss differs


class Peers(NamedTuple):
    folder: Path | None

    def has(self, checkout: str) -> bool:
        return self.folder is not None and (self.folder / checkout).is_dir()

    def module(self, checkout: str, name: str) -> Any:
        """Only inside `measure`: two of the peers both call their package `src`."""
        assert self.folder is not None
        # The packages above the module are left empty, since their `__init__`s load far more than is timed.
        for parent in itertools.accumulate(name.split(".")[:-1], "{}.{}".format):
            package = sys.modules.setdefault(parent, ModuleType(parent))
            package.__path__ = [str(self.folder.joinpath(checkout, *parent.split(".")))]
        return importlib.import_module(name)


class Timing(NamedTuple):
    seconds: float  # of CPU time: the least of the repeats
    mebibytes: float  # by which the process grew
    result: Any


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MIB


def measure(prepare: Callable[[], Work], repeats: int = 3) -> Timing:
    """`prepare` is not timed, and returns the work that is."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        before, work, times, result = _peak(), prepare(), [], None
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            times.append(time.process_time() - start)
        sender.send(Timing(min(times), _peak() - before, result))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        timing: Timing = receiver.recv()
    except EOFError:
        sys.exit("a benchmark failed; its traceback is above")
    process.join()
    return timing


def compared(count: float, unit: str, ours: Timing, theirs: Timing, peer: str) -> str:
    rates = (f"{count / one.seconds:,.1f} {unit}/s, +{one.mebibytes:.0f} MiB" for one in (ours, theirs))
    return f"{theirs.seconds / ours.seconds:.2f}×  ours {next(rates)}; {peer}: {next(rates)}"
