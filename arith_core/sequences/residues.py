"""A speed trick: `term % modulus` for many terms and moduli at once, whatever the terms' size."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
# Below this a term is also kept whole, with room in an int64 for sums of a few hundred such terms.
WHOLE_LIMIT = 2**54


class Periods(NamedTuple):
    periods: list[int]
    groups: list[int]  # for each modulus, the index of a period that it divides


def kept_whole(terms: Sequence[int]) -> Ints:
    return np.array([term if -WHOLE_LIMIT < term < WHOLE_LIMIT else WHOLE_LIMIT for term in terms], dtype=np.int64)


def residues_of(terms: Sequence[int], moduli: Sequence[int]) -> Ints:
    """[terms, moduli]."""
    return residues_given(terms, kept_whole(terms), moduli)


def residues_given(terms: Sequence[int], whole: Ints, moduli: Sequence[int]) -> Ints:
    """As `residues_of`, for a caller that has `kept_whole(terms)` already."""
    divisors = np.asarray(moduli, dtype=np.int64)
    # Division is the cost, and most terms are small and repeated.
    distinct, places = np.unique(whole, return_inverse=True)
    residues: Ints = (distinct[:, None] % divisors).take(places, axis=0)
    if large := np.flatnonzero(whole == WHOLE_LIMIT).tolist():
        # Long division is slow, so it is done once for each group of moduli.
        periods, groups = shared_periods(tuple(divisors.tolist()), 2**63 - 1)
        reduced = np.array([[terms[index] % period for period in periods] for index in large], dtype=np.int64)
        residues[large] = reduced[:, groups] % divisors
    return residues


@cache
def shared_periods(moduli: tuple[int, ...], limit: int) -> Periods:
    """A few numbers up to `limit`, such that every modulus divides one of them."""
    periods: list[int] = []
    group_of = {}
    for modulus in sorted(moduli, reverse=True):
        fitting = [index for index, period in enumerate(periods) if math.lcm(period, modulus) <= limit]
        if not fitting:
            fitting = [len(periods)]
            periods.append(modulus)
        group = max(fitting, key=lambda index: math.gcd(periods[index], modulus))
        periods[group] = math.lcm(periods[group], modulus)
        group_of[modulus] = group
    return Periods(periods, [group_of[modulus] for modulus in moduli])
