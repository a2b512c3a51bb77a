"""Exact sums and products from a network that gives an angle only roughly.

Nothing here adds or multiplies the terms with one another: only the network does.
"""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import nn

from arith_core.errors import UserError
from arith_core.modular.angles import encode_angle, turns_of
from arith_core.modular.logarithms import logarithms
from arith_core.modular.model import predict
from arith_core.training.task import random_stream

Problems = Iterable[Iterable[int]]
VOTES = 3  # the fewest that can overrule a wild reading
_TURN_BITS = 30  # finer than a float32 output, and a reading becomes an integer


class Pass(NamedTuple):
    multiplier: int
    turns: NDArray[np.float64]  # the network's reading of multiplier · sum / q, mod 1, for each problem
    answers: list[int]  # the best estimate of each sum so far


@dataclass(frozen=True)
class Vernier:
    """Runs `model`, trained on sums of `n_terms` angles, on the terms times 1, base, base², ...

    With `votes`, each reading is the most central of that many. For each, the terms are turned by random
    angles that cancel, so that any problem looks like a uniform one.
    """

    model: nn.Module
    n_terms: int
    base: int = 8
    votes: int = 0

    def __post_init__(self) -> None:
        if self.base < 2 or self.votes < 0:
            raise UserError(f"base must be at least 2 and votes at least 0, not {self.base} and {self.votes}")

    def sums(self, problems: Problems, q: int) -> list[int]:
        """Exact whenever every reading is within 1 / (2 · base + 2) of a turn."""
        *_, last = self.passes(problems, q)
        return last.answers

    def products(self, problems: Problems, q: int) -> list[int]:
        """For a prime q. A zero factor has no logarithm: such a product is 0 by rule, without the network."""
        table, rows = logarithms(operator.index(q)), [[operator.index(term) % q for term in row] for row in problems]
        exponents = iter(self.sums([map(table.log, row) for row in rows if all(row)], q - 1))
        return [table.power(next(exponents)) if all(row) else 0 for row in rows]

    def passes(self, problems: Problems, q: int) -> Iterator[Pass]:
        q = operator.index(q)
        if q < 1:
            raise UserError(f"q must be at least 1, not {q}")
        terms, rng = self._padded(problems), random_stream("decoding")
        multiplier, turn = 1, 1 << _TURN_BITS
        estimate = np.zeros(len(terms), dtype=object)  # of multiplier · sum / q, in units of 1 / turn
        while True:
            turns = self._read((terms * multiplier % q / q).astype(float), rng)
            reading = np.rint(turns * turn).astype(np.int64).astype(object)
            # The new reading gives the fraction of a turn, and the older estimate only the whole turns.
            estimate = reading + turn * _nearest(self.base * estimate - reading, turn)
            yield Pass(multiplier, turns, (_nearest(estimate * q, turn * multiplier) % q).tolist())
            multiplier *= self.base
            if multiplier >= q:
                return

    def _padded(self, problems: Problems) -> NDArray[np.object_]:
        """Python integers, since int64 wraps silently."""
        rows = [[operator.index(term) for term in row] for row in problems]
        if (longest := max(map(len, rows), default=0)) > self.n_terms:
            raise UserError(f"this network adds at most {self.n_terms} terms at a time, not {longest}")
        return np.array([row + [0] * (self.n_terms - len(row)) for row in rows], dtype=object).reshape(-1, self.n_terms)

    def _read(self, turns: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
        if not self.votes:
            return self._ask(turns)
        offsets = rng.random((self.votes, *turns.shape))
        offsets[..., -1] = -offsets[..., :-1].sum(-1)
        readings = self._ask((turns + offsets).reshape(-1, self.n_terms)).reshape(self.votes, len(turns))
        distances = np.abs((readings[:, None] - readings + 0.5) % 1 - 0.5).sum(axis=1)
        return np.asarray(readings[distances.argmin(axis=0), np.arange(len(turns))])

    def _ask(self, turns: NDArray[np.float64]) -> NDArray[np.float64]:
        if not len(turns):
            return np.zeros(0)
        return turns_of(predict(self.model, encode_angle(turns, 1))) % 1


def _nearest(numerators: NDArray[Any], denominator: int) -> NDArray[Any]:
    return np.asarray((2 * numerators + denominator) // (2 * denominator))
