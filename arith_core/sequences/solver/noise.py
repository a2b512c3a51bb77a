"""Heads that are wrong on purpose, for testing a solver without a network."""

import math

import numpy as np

from arith_core.sequences.solver.belief import Belief


def noisy_belief(rng: np.random.Generator, digits: int, right: float = 0.7) -> tuple[int, Belief]:
    """A random integer, and a belief about it.

    Each head has N(0, 1) logits and +5 on one class: the true one with probability `right`, else a random one.
    σ is 0.2, and μ is off by N(0, σ²).
    """
    moduli = tuple(range(2, 102))
    value = int("".join(map(str, [rng.integers(1, 10), *rng.integers(10, size=digits - 1)])))
    heads = []
    for modulus in moduli:
        logits = rng.normal(size=modulus)
        logits[value % modulus if rng.random() < right else rng.integers(modulus)] += 5
        heads.append(logits - np.log(np.exp(logits).sum()))
    return value, Belief(1 + math.log10(value) + rng.normal(0, 0.2), 0.2, 1, moduli, np.concatenate(heads))
