"""Accuracy within a tolerance around the circle."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arith_core.modular.angles import decode_angle, encode_angle
from arith_core.modular.samplers import Residues
from arith_core.training import Evaluation

_OUTPUTS_KEPT = 300  # for the figures


def tolerance(q: int, tau: float) -> int:
    # As a decimal fraction: in floats 0.29 * 100 is just under 29.
    return math.floor(Fraction(str(tau)) * q)


def circle_distance(first: ArrayLike, second: ArrayLike, q: int) -> Residues:
    gap = (np.asarray(first) - np.asarray(second)) % q
    return np.asarray(np.minimum(gap, q - gap))


def tau_accuracy(answers: ArrayLike, truth: ArrayLike, q: int, tau: float) -> float:
    """The share of answers within τ·q of the truth, around the circle. τ = 0 is exact match."""
    return float(np.mean(circle_distance(answers, truth, q) <= tolerance(q, tau)))


def chance(q: int, tau: float) -> float:
    """The τ-accuracy of guessing."""
    return min(1.0, (2 * tolerance(q, tau) + 1) / q)


def best_constant(truth: Residues, q: int, tau: float) -> float:
    """The τ-accuracy of the best single answer: chance, where the true answers are not uniform."""
    starts = np.sort(truth) - q
    two_laps = np.concatenate([starts, starts + q])  # so that an arc may cross zero
    # Some best arc of width 2τq begins at a true answer.
    ends = np.searchsorted(two_laps, starts + 2 * tolerance(q, tau), side="right")
    covered = ends - np.arange(len(truth))
    return min(1.0, float(covered.max() / len(truth)))


def score(points: NDArray[np.float64], truth: Residues, q: int, answers: Residues | None = None) -> Evaluation:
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
