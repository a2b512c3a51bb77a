"""A config goes in and a run comes out: one loop and one store for every study."""

from arith_core.training.config import Config
from arith_core.training.record import Run
from arith_core.training.runner import get_run, get_runs
from arith_core.training.store import Store
from arith_core.training.streams import random_stream
from arith_core.training.task import Evaluation, Task

__all__ = ["Config", "Evaluation", "Run", "Store", "Task", "get_run", "get_runs", "random_stream"]
