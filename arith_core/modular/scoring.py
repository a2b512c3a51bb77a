"""True answers, and accuracy within a tolerance around the circle."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arith_core.modular.angles import decode_angle, encode_angle
from arith_core.training import Evaluation

_OUTPUTS_KEPT = 300


def sum_mod(terms: NDArray[np.int64], q: int) -> NDArray[np.int64]:
    # Reduced after every term, because int64 wraps silently.
    total = np.zeros(len(terms), dtype=np.int64)
    for column in terms.T:
        total = (total + column) % q
    return total


def tolerance(q: int, tau: float) -> int:
    # As a decimal fraction: in floats 0.29 * 100 is just under 29.
    return math.floor(Fraction(str(tau)) * q)


def circle_distance(first: ArrayLike, second: ArrayLike, q: int) -> NDArray[np.int64]:
    gap = (np.asarray(first) - np.asarray(second)) % q
    return np.asarray(np.minimum(gap, q - gap))


def tau_accuracy(answers: ArrayLike, truth: ArrayLike, q: int, tau: float) -> float:
    """The share of answers within τ·q of the truth, around the circle. τ = 0 is exact match."""
    return float(np.mean(circle_distance(answers, truth, q) <= tolerance(q, tau)))


def chance(q: int, tau: float) -> float:
    """The τ-accuracy of guessing."""
    return min(1.0, (2 * tolerance(q, tau) + 1) / q)


def best_constant(truth: NDArray[np.int64], q: int, tau: float) -> float:
    """The τ-accuracy of the best single answer: chance, where the true answers are not uniform."""
    ordered = np.sort(truth)
    ends = np.searchsorted(np.concatenate([ordered - q, ordered]), ordered - q + 2 * tolerance(q, tau), side="right")
    return min(1.0, float((ends - np.arange(len(truth))).max() / len(truth)))


def score(
    points: NDArray[np.float64], truth: NDArray[np.int64], q: int, answers: NDArray[np.int64] | None = None
) -> Evaluation:
    """The answers are the points' angles, unless they are given."""
    answers = decode_angle(points, q) if answers is None else answers
    metrics = {
        "tau_1": tau_accuracy(answers, truth, q, 0.01),
        "tau_05": tau_accuracy(answers, truth, q, 0.005),
        "exact": tau_accuracy(answers, truth, q, 0),
        "mse": float(np.square(points - encode_angle(truth, q)).sum(-1).mean()),
        "radius": float(np.linalg.norm(points, axis=-1).mean()),
    }
    details = {
        "outputs": points[:_OUTPUTS_KEPT].round(3).tolist(),
        "true_turns": (truth[:_OUTPUTS_KEPT] / q).round(4).tolist(),
    }
    return Evaluation(metrics, details)
