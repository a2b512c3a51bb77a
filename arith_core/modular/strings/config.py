"""Settings and scales of the string tasks."""

from typing import Any, ClassVar, Self

from pydantic import Field, PositiveInt, model_validator

from arith_core.modular.config import SCALES, TINY
from arith_core.modular.samplers import Sampler
from arith_core.modular.strings.problems import Problem
from arith_core.modular.strings.task import StringsTask
from arith_core.training import Config

_LAPTOP: dict[str, Any] = SCALES["laptop"] | TINY | {"n_layers": 2, "d_head": 16, "cooldown": 0.4}
_SCALES = {
    "smoke": _LAPTOP | {"steps": 150, "batch_size": 32, "length": 3, "n_checks": 5, "test_size": 200},
    "quick": _LAPTOP | {"steps": 400, "length": 8, "test_size": 1000},
    "laptop": _LAPTOP | {"length": 16},
    "paper": SCALES["paper"] | {"length": 256},
}
del _SCALES["paper"]["train_size"]


class StringsConfig(Config):
    study: ClassVar = "strings"
    scales: ClassVar = _SCALES

    problem: Problem = "copy"
    length: int = Field(ge=1, le=4096)  # the longest, at which the test is
    q: int = Field(default=32, ge=2, le=2**20)  # symbols, or the polynomials' modulus
    sampler: Sampler = "inv_sqrt"
    kept: PositiveInt = 16  # selective_copy: the symbols among the junk
    degree: int = Field(default=1, ge=0, le=4096)  # polynomial_sum
    alpha: float = Field(default=1e-4, ge=0)
    test_size: PositiveInt = 10_000

    @model_validator(mode="after")
    def _problem_fits(self) -> Self:
        n_keys = {"recall": self.q // 2, "multi_hop": self.q}  # recall keeps the upper half for its values
        if n_keys.get(self.problem, self.length) < self.length:
            raise ValueError(f"{self.problem} needs {self.length} different keys, and q={self.q} has too few")
        self._check_rotary()
        return self

    def task(self) -> StringsTask:
        return StringsTask(self)
