"""True answers, and accuracy within a tolerance around the circle."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray


def sum_mod(terms: NDArray[np.int64], q: int) -> NDArray[np.int64]:
    # Reduced after every term, because int64 wraps silently.
    total = np.zeros(len(terms), dtype=np.int64)
    for column in terms.T:
        total = (total + column) % q
    return total


def _tolerance(q: int, tau: float) -> int:
    # As a decimal fraction: in floats 0.29 * 100 is just under 29.
    return math.floor(Fraction(str(tau)) * q)


def tau_accuracy(answers: ArrayLike, truth: ArrayLike, q: int, tau: float) -> float:
    """The share of answers within τ·q of the truth, around the circle. τ = 0 is exact match."""
    gap = (np.asarray(answers) - np.asarray(truth)) % q
    return float(np.mean(np.minimum(gap, q - gap) <= _tolerance(q, tau)))


def chance(q: int, tau: float) -> float:
    """The τ-accuracy of guessing."""
    return min(1.0, (2 * _tolerance(q, tau) + 1) / q)
