"""The NIG spectrum, and its correlation with Euler's totient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
N_RESAMPLES = 2000


def totient_ratio(modulus: int) -> float:
    """φ(m)/m: the share of residues that are coprime to m."""
    return sum(math.gcd(residue, modulus) == 1 for residue in range(modulus)) / modulus


def information_gain(cross_entropy: Floats, moduli: Sequence[int]) -> Floats:
    """NIG = 1 − CE / ln m: 0 for a uniform guess, 1 for certainty of the truth."""
    return np.asarray(1 - cross_entropy / np.log(moduli))


def correlation(x: Floats, y: Floats) -> Floats:
    """Pearson's r along the last axis; NaN where one side is constant."""
    x, y = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1)))


def bootstrap_spectrum(
    rng: np.random.Generator, cross_entropy: Floats, n_masked: Floats, moduli: Sequence[int]
) -> dict[str, Any]:
    """NIG and r(NIG, φ(m)/m), with 95% percentile intervals.

    `cross_entropy` [sequences, moduli] holds sums over each sequence's `n_masked` terms. Whole
    sequences are resampled, since the terms of one are not independent. Resampling the moduli
    answers another question: how far r rests on a few of them.
    """
    ratios = np.array([totient_ratio(modulus) for modulus in moduli])
    nig = information_gain(cross_entropy.sum(0) / n_masked.sum(), moduli)
    size = len(n_masked)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size).astype(float) for _ in range(N_RESAMPLES))
    resampled = information_gain(np.array([times @ cross_entropy / (times @ n_masked) for times in draws]), moduli)
    picks = rng.integers(len(moduli), size=(N_RESAMPLES, len(moduli)))
    return {
        "nig": nig,
        "nig_interval": _interval(resampled),
        "r": correlation(nig, ratios),
        "r_interval_sequences": _interval(correlation(resampled, ratios)),
        "r_interval_moduli": _interval(correlation(nig[picks], ratios[picks])),
    }


def _interval(samples: Floats) -> Floats:
    return np.asarray(np.nanpercentile(samples, [2.5, 97.5], axis=0))
