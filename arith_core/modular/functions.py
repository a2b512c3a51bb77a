"""The functions of N residues that an encoder is taught, and how their inputs are drawn."""

import operator
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from arith_core._plugins import Plugin
from arith_core.errors import UserError
from arith_core.modular.samplers import Residues, Sampler, sample_terms
from arith_core.modular.settings import ModularSettings

_INT64_LIMIT = 2**63
_MOST_REDRAWS = 200


def sum_mod(terms: Residues, q: int) -> Residues:
    """[problems, terms] of residues, to [problems]."""
    if terms.shape[1] * q < _INT64_LIMIT:
        return np.asarray(terms.sum(axis=1) % q)
    # Reduced after every term, because int64 wraps silently.
    total = np.zeros(len(terms), dtype=np.int64)
    for column in terms.T:
        total = (total + column) % q
    return total


def true_values(config: ModularSettings, terms: Residues) -> Residues:
    if config.function == "sum":
        return sum_mod(terms, config.q)
    exact = terms.astype(object)  # Python integers, since int64 wraps silently
    if isinstance(config.function, Plugin):
        values = np.array([_own_value(config.function, row, config.q) for row in terms.tolist()], dtype=object)
    elif config.function == "product":
        values = exact.prod(axis=1)
    elif config.function == "scalar_product":
        first, second = np.hsplit(exact, 2)
        values = (first * second).sum(axis=1)
    else:
        power_sum = (exact**config.inner_power).sum(axis=1)
        values = power_sum**2 + exact[:, 0] ** config.first_power
    return np.asarray(values % config.q, dtype=np.int64)


def is_defined(config: ModularSettings, terms: Residues) -> NDArray[np.bool_]:
    if isinstance(config.function, Plugin):
        return np.array([_own_value(config.function, row, config.q) is not None for row in terms.tolist()])
    # One zero factor would give a product away.
    return np.asarray((terms != 0).all(axis=1) | (config.function != "product"))


def _own_value(function: Plugin, terms: list[int], q: int) -> int | None:
    """None where the user's function has no value, as x/0 has none."""
    value = function(terms, q)
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise UserError(f"function {function} must return a whole number or None, not {value!r:.40}") from None


def draw_inputs(rng: np.random.Generator, config: ModularSettings, sampler: Sampler | Plugin, size: int) -> Residues:
    def draw(count: int) -> Residues:
        if isinstance(sampler, Plugin):
            return _checked(sampler(rng, count, config.n_inputs, config.q), sampler, (count, config.n_inputs), config.q)
        lowest = 1 if config.function == "product" else 0
        return lowest + sample_terms(
            rng, sampler, count, config.n_inputs, config.q - lowest, filler=config.filler - lowest
        )

    return _where_defined(draw, config, size) if isinstance(config.function, Plugin) else draw(size)


def _where_defined(draw: Callable[[int], Residues], config: ModularSettings, size: int) -> Residues:
    kept = np.zeros((0, config.n_inputs), dtype=np.int64)
    for _ in range(_MOST_REDRAWS):
        terms = draw(size)
        kept = np.concatenate([kept, terms[is_defined(config, terms)]])
        if len(kept) >= size:
            return kept[:size]
    raise UserError(f"function {config.function} returns None for nearly every problem")


def _checked(drawn: object, sampler: Plugin, shape: tuple[int, int], q: int) -> Residues:
    terms = np.asarray(drawn)
    if terms.shape != shape or terms.dtype.kind not in "iu":
        raise UserError(f"sampler {sampler} must return integers of shape {shape}, not {terms.dtype} of {terms.shape}")
    if terms.min() < 0 or terms.max() >= q:
        raise UserError(f"sampler {sampler} must return residues from 0 to {q - 1}, not {terms.min()} to {terms.max()}")
    return terms.astype(np.int64)
