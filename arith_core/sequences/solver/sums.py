"""For many integers, the sum over the moduli of their residues' scores. `sum_at` is plain; the others are faster."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arith_core.sequences.residues import residues_of, shared_periods
from arith_core.sequences.solver.belief import Belief, Floats, Ints

_LONGEST_PERIOD = 6000
_WORTH_CYCLES = 400  # integers


def sum_at(belief: Belief, table: Floats, sizes: Sequence[int]) -> Floats:
    """`table` has a score for each class of each modulus."""
    classes = residues_of(sizes, belief.moduli) + belief.first_class  # [sizes, moduli]
    return np.asarray(table[classes].sum(-1))


def sum_over(belief: Belief, table: Floats, low: int, count: int) -> Floats:
    """`sum_at` for `count` integers from `low`."""
    if count < _WORTH_CYCLES:
        return sum_at(belief, table, range(low, low + count))
    cycles = _cycles(belief, table, low)
    total = np.zeros(count + max(map(len, cycles)), dtype=np.float32)
    for cycle in cycles:
        n_turns = math.ceil(count / len(cycle))
        total[: n_turns * len(cycle)].reshape(n_turns, -1)[:] += cycle
    return total[:count].astype(np.float64)


def sum_along(belief: Belief, table: Floats, low: int, starts: Ints, step: int, count: int) -> Floats:
    """[starts, count]: `sum_at` for low + start + step × t."""
    total = np.zeros((len(starts), count), dtype=np.float32)
    times = np.arange(count)
    for cycle in _cycles(belief, table, low):
        period = len(cycle)
        strides = step % period * times % period
        # Two turns of the cycle spare a division for every integer.
        total += np.tile(cycle, 2).take((starts % period)[:, None] + strides)
    return total.astype(np.float64)


def _cycles(belief: Belief, table: Floats, low: int) -> list[NDArray[np.float32]]:
    """Residues repeat, so their sum for low, low + 1... is that of a few short cycles."""
    periods, groups = shared_periods(belief.moduli, _LONGEST_PERIOD)
    cycles = [np.zeros(period, dtype=np.float32) for period in periods]
    for modulus, first, group in zip(belief.moduli, belief.first_class, groups, strict=True):
        classes = (low % modulus + np.arange(modulus)) % modulus
        cycles[group].reshape(-1, modulus)[:] += table[first + classes].astype(np.float32)
    return cycles
