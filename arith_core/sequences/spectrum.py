"""The NIG spectrum, and its correlation with Euler's totient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpz
from numpy.typing import NDArray

Floats = NDArray[np.float64]
N_RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100


def totient_ratio(modulus: int) -> float:
    """φ(m)/m: the share of residues that are coprime to m."""
    return int(fmpz(int(modulus)).euler_phi()) / modulus


def information_gain(cross_entropy: Floats, moduli: Sequence[int]) -> Floats:
    """NIG = 1 − CE / ln m: 0 for a uniform guess, 1 for certainty of the truth."""
    return np.asarray(1 - cross_entropy / np.log(moduli))


def correlation(x: Floats, y: Floats) -> Floats:
    """Pearson's r along the last axis; NaN where one side is constant."""
    x, y = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1)))


def partial_correlation(x: Floats, y: Floats, fixed: Floats) -> Floats:
    """The correlation of what is left of x and y once a straight line in `fixed` is taken from each."""
    xy = correlation(x, y)
    xz = correlation(x, fixed)
    yz = correlation(y, fixed)
    return np.asarray((xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2)))


def bootstrap_spectrum(
    rng: np.random.Generator, cross_entropy: Floats, n_masked: Floats, moduli: Sequence[int]
) -> dict[str, Any]:
    """NIG, r(NIG, φ(m)/m) and the same with ln m held fixed, with 95% percentile intervals.

    `cross_entropy` [sequences, moduli] holds sums over each sequence's `n_masked` terms. Whole
    sequences are resampled, since the terms of one are not independent. Resampling the moduli
    answers another question: how far r rests on a few of them.
    """
    ratios = np.array([totient_ratio(modulus) for modulus in moduli])
    logs = np.log(moduli)
    nig = information_gain(cross_entropy.sum(0) / n_masked.sum(), moduli)

    size = len(n_masked)
    means = []
    for _ in range(N_RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = rng.integers(size, size=(_RESAMPLES_AT_ONCE, size))
        times = np.array([np.bincount(draw, minlength=size) for draw in draws], dtype=float)  # of each sequence
        means.append(times @ cross_entropy / (times @ n_masked)[:, None])
    resampled = information_gain(np.concatenate(means), moduli)
    picks = rng.integers(len(moduli), size=(N_RESAMPLES, len(moduli)))
    return {
        "nig": nig,
        "nig_interval": _interval(resampled),
        "r": correlation(nig, ratios),
        "r_interval_sequences": _interval(correlation(resampled, ratios)),
        "r_interval_moduli": _interval(correlation(nig[picks], ratios[picks])),
        "partial_r": partial_correlation(nig, ratios, logs),
        "partial_r_interval": _interval(partial_correlation(resampled, ratios, logs)),
    }


def _interval(samples: Floats) -> Floats:
    return np.asarray(np.nanpercentile(samples, [2.5, 97.5], axis=0))
