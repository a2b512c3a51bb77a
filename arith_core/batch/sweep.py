"""Run a sweep's points in a bounded pool of processes."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from arith_core import _ledger
from arith_core._files import write_text
from arith_core._locations import OEIS_VARIABLE, OUTPUT_VARIABLE, STORE_VARIABLE
from arith_core.batch.sweep_file import Point

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


@dataclass(frozen=True)
class Outcome:
    point: Point
    folder: Path
    status: str  # "done", "done earlier" or "failed"
    exit_status: int = 0
    cause: str = ""


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def forget_finished(points: Sequence[Point], out: Path) -> None:
    for point in points:
        (out / point.name / "done").unlink(missing_ok=True)


def run_sweep(points: Sequence[Point], out: Path, jobs: int) -> list[Outcome]:
    """Points that finished earlier are skipped. A failed point does not stop the rest."""
    # Each thread only waits for its point's process, so that a crash takes nothing else with it.
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = [pool.submit(run_point, point, out / point.name) for point in points]
        for future in tqdm(as_completed(futures), total=len(futures), unit="point", disable=None):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def _stamp(point: Point) -> str:
    """What else decides a point's result, apart from the parameters that its folder is named after."""
    settings = json.dumps([os.environ.get(name, "") for name in (OEIS_VARIABLE, STORE_VARIABLE)])
    notebook = point.program.read_bytes() if isinstance(point.program, Path) else b""
    return hashlib.sha256(notebook + settings.encode()).hexdigest()


def finished_earlier(point: Point, folder: Path) -> Outcome | None:
    marker = folder / "done"
    return Outcome(point, folder, "done earlier") if marker.exists() and marker.read_text() == _stamp(point) else None


def _arguments(point: Point, folder: Path) -> list[str]:
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in point.parameters.items()}
    if isinstance(point.program, str):
        return ["train", point.program, *(f"{name}={value}" for name, value in values.items())]
    timeout = ["--timeout", str(point.timeout)] if point.timeout is not None else []
    pairs = [word for pair in values.items() for word in ("-p", *pair)]
    return ["run", str(point.program), "--out", str(folder.absolute()), *pairs, *timeout]


def run_point(point: Point, folder: Path) -> Outcome:
    if earlier := finished_earlier(point, folder):
        return earlier
    marker, log, stamp = folder / "done", folder / "log.txt", _stamp(point)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in (marker, folder / _ledger.FILE_NAME):
        stale.unlink(missing_ok=True)
    command = [sys.executable, "-m", "arith_core", *_arguments(point, folder)]
    tqdm.write(f"started  {point.label} (progress in {log})", file=sys.stderr)
    start = time.monotonic()
    with log.open("wb") as file:
        environment = os.environ | _ONE_THREAD | {"PYTHONIOENCODING": "utf-8", OUTPUT_VARIABLE: str(folder.absolute())}
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment)
    if status == 0:
        write_text(marker, stamp)
        tqdm.write(f"done     {point.label} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        return Outcome(point, folder, "done")
    errors = [line for line in log.read_text("utf-8", "replace").splitlines() if line.startswith("arith: ")]
    cause = errors[-1].removeprefix("arith: ") if errors else f"the process ended with status {status}"
    tqdm.write(f"failed   {point.label}: {cause}", file=sys.stderr)
    return Outcome(point, folder, "failed", status, cause)
