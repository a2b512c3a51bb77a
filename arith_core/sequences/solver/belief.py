"""What the heads believe about one term, and the likelihood of integers under it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arith_core.errors import UserError
from arith_core.sequences.features import residues_of, shared_periods

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
_LONGEST_PERIOD = 6000


class Solution(NamedTuple):
    value: int
    score: float


@dataclass(frozen=True, eq=False)
class Belief:
    mean: float  # μ, of 1 + log10|x|
    sigma: float
    sign: int  # 1, -1 or 0
    moduli: tuple[int, ...]
    log_probs: Floats  # [sum of moduli]: each modulus's classes, one after another

    def __post_init__(self) -> None:
        if self.log_probs.shape != (sum(self.moduli),):
            raise UserError(f"these moduli need {sum(self.moduli)} log-probabilities, not {self.log_probs.shape}")
        if not (math.isfinite(self.mean) and 0 < self.sigma < math.inf and self.sign in (1, -1, 0)):
            raise UserError("a belief needs a finite mean, a positive sigma, and a sign of 1, -1 or 0")

    @cached_property
    def first_class(self) -> Ints:
        return np.cumsum([0, *self.moduli[:-1]])

    @cached_property
    def of_size(self) -> Floats:
        """The log-probabilities of the residues of |x|."""
        if self.sign >= 0:
            return self.log_probs
        first, sizes = np.repeat(self.first_class, self.moduli), np.repeat(self.moduli, self.moduli)
        return np.asarray(self.log_probs[first + (first - np.arange(len(first))) % sizes])

    def window(self) -> tuple[int, int]:
        """The least and greatest |x| within μ ± 3σ. If there is none, the first is the greater."""
        low, high = (power_of_ten(self.mean - 1 + side * 3 * self.sigma) for side in (-1, 1))
        return max(1, math.ceil(low)), math.floor(high)

    def magnitude_score(self, logs: Floats) -> Floats:
        """-(v - μ)² / 2σ², from log10|x|."""
        return -0.5 * ((1 + logs - self.mean) / self.sigma) ** 2


def power_of_ten(exponent: float) -> float | Decimal:
    return 10.0**exponent if exponent < 300 else Decimal(10) ** Decimal(exponent)


def sum_at(belief: Belief, table: Floats, sizes: Sequence[int]) -> Floats:
    """For each integer, the sum over the moduli of its class's entry in `table`."""
    return np.asarray(table[residues_of(sizes, belief.moduli) + belief.first_class].sum(-1))


def _cycles(belief: Belief, table: Floats, low: int) -> list[NDArray[np.float32]]:
    """Residues repeat, so their sum for low, low + 1... is that of a few short cycles."""
    periods, groups = shared_periods(belief.moduli, _LONGEST_PERIOD)
    cycles = [np.zeros(period, dtype=np.float32) for period in periods]
    for modulus, first, group in zip(belief.moduli, belief.first_class, groups, strict=True):
        classes = (low % modulus + np.arange(modulus)) % modulus
        cycles[group].reshape(-1, modulus)[:] += table[first + classes].astype(np.float32)
    return cycles


def sum_over(belief: Belief, table: Floats, low: int, count: int) -> Floats:
    """`sum_at` for `count` integers from `low`."""
    if count < 400:
        return sum_at(belief, table, range(low, low + count))
    cycles = _cycles(belief, table, low)
    total = np.zeros(count + max(map(len, cycles)), dtype=np.float32)
    for cycle in cycles:
        total[: -(-count // len(cycle)) * len(cycle)].reshape(-1, len(cycle))[:] += cycle
    return total[:count].astype(np.float64)


def sum_along(belief: Belief, table: Floats, low: int, starts: Ints, step: int, count: int) -> Floats:
    """[starts, count]: `sum_at` for low + start + step × t."""
    total, times = np.zeros((len(starts), count), dtype=np.float32), np.arange(count)
    for cycle in _cycles(belief, table, low):
        twice, strides = np.tile(cycle, 2), step % len(cycle) * times % len(cycle)
        total += twice.take((starts % len(cycle))[:, None] + strides)
    return total.astype(np.float64)


def best_indices(scores: Floats, count: int) -> Ints:
    """Of the `count` highest, highest first."""
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]
