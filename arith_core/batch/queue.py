"""Where a sweep stands: what is done, running and left."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from arith_core.batch.point import RUNNING, finished_earlier
from arith_core.batch.sweep_file import Point
from arith_core.training import Store
from arith_core.training.store import LOCK

_STATES = ("done", "running", "left")


def status_lines(points: Sequence[Point], out: Path) -> Iterator[str]:
    """A line for each point, and the counts."""
    store = Store()
    counts: Counter[str] = Counter()
    for point in points:
        state = _state(point, out / point.name, store)
        counts[state] += 1
        config = point.config()
        step = store.saved_step(config) if config and state != "done" else None
        progress = f" (saved at step {step:,} of {config.steps:,})" if config and step else ""
        yield f"{state:8} {point.label}{progress}"
    yield ", ".join(f"{counts[state]} {state}" for state in _STATES)


def _state(point: Point, folder: Path, store: Store) -> str:
    config = point.config()
    if finished_earlier(point, folder) or (config and store.find(config)):
        return "done"
    if _is_held(folder / RUNNING) or (config and _is_held(store.folder / f"{config.key}{LOCK}")):
        return "running"
    return "left"


def _is_held(lock: Path) -> bool:
    """The system lets go of a lock when its process ends, however it ends."""
    if not lock.exists():
        return False
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
