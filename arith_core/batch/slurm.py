"""A sweep's points as one Slurm array."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import submitit
from submitit.core.utils import FailedJobError, UncompletedJobError

from arith_core.batch.sweep import Outcome, finished_earlier, run_point
from arith_core.batch.sweep_file import Point
from arith_core.errors import RunError, UserError


class Allocation(NamedTuple):
    partition: str | None
    gpus: int
    minutes: int
    jobs: int | None  # at a time


def require_slurm() -> None:
    # submitit's AutoExecutor would start every job at once on this machine instead.
    if missing := [tool for tool in ("sbatch", "srun") if shutil.which(tool) is None]:
        raise UserError(
            f"--slurm needs Slurm, but {missing[0]} is not on the PATH; without the option a sweep runs here"
        )


def run_on_slurm(points: Sequence[Point], out: Path, allocation: Allocation) -> list[Outcome]:
    """Submit the unfinished points, and wait for them. `out` and the run store must be on a shared disk."""
    out = out.absolute()
    outcomes = {point.name: done for point in points if (done := finished_earlier(point, out / point.name))}
    waiting = [point for point in points if point.name not in outcomes]
    executor = submitit.SlurmExecutor(out / "slurm")
    options = {
        "partition": allocation.partition,
        "gpus_per_node": allocation.gpus,
        "array_parallelism": allocation.jobs,
    }
    executor.update_parameters(
        job_name="arith", time=allocation.minutes, **{name: value for name, value in options.items() if value}
    )
    try:
        jobs = executor.map_array(run_point, waiting, [out / point.name for point in waiting]) if waiting else []
    except FailedJobError as error:
        raise RunError(f"Slurm refused the array: {error}") from None
    if jobs:
        array = jobs[0].job_id.partition("_")[0]
        print(f"Submitted {len(jobs)} jobs; they go on if you stop waiting, until `scancel {array}`", file=sys.stderr)
    for point, job in zip(waiting, jobs, strict=True):
        try:
            outcomes[point.name] = job.result()
        except UncompletedJobError:
            cause = f"Slurm job {job.job_id} ended early, perhaps at its time limit; see {job.paths.stderr}"
            outcomes[point.name] = Outcome(point, out / point.name, "failed", 1, cause)
    return [outcomes[point.name] for point in points]
