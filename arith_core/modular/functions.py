"""The functions of N residues that an encoder is taught, and how their inputs are drawn."""

import numpy as np

from arith_core.modular.samplers import Residues, Sampler, sample_terms
from arith_core.modular.settings import ModularSettings

_INT64_LIMIT = 2**63


def sum_mod(terms: Residues, q: int) -> Residues:
    """[problems, terms] of residues, to [problems]."""
    if terms.shape[1] * q < _INT64_LIMIT:
        return np.asarray(terms.sum(axis=1) % q)
    # Reduced after every term, because int64 wraps silently.
    total = np.zeros(len(terms), dtype=np.int64)
    for column in terms.T:
        total = (total + column) % q
    return total


def draw_inputs(rng: np.random.Generator, config: ModularSettings, sampler: Sampler, size: int) -> Residues:
    lowest = 1 if config.function == "product" else 0  # one zero factor would give the answer away
    terms = sample_terms(rng, sampler, size, config.n_inputs, config.q - lowest, filler=config.filler - lowest)
    return lowest + terms


def true_values(config: ModularSettings, terms: Residues) -> Residues:
    if config.function == "sum":
        return sum_mod(terms, config.q)
    exact = terms.astype(object)  # Python integers, since int64 wraps silently
    if config.function == "product":
        values = exact.prod(axis=1)
    elif config.function == "scalar_product":
        first, second = np.hsplit(exact, 2)
        values = (first * second).sum(axis=1)
    else:
        power_sum = (exact**config.inner_power).sum(axis=1)
        values = power_sum**2 + exact[:, 0] ** config.first_power
    return np.asarray(values % config.q, dtype=np.int64)
