"""Integers of any size as magnitude, sign and residues, and masked batches of them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Below this a term is also kept whole, with room in an int64 for sums of a few hundred such terms.
WHOLE_LIMIT = 2**54


class Features(NamedTuple):
    magnitude: NDArray[np.float32]  # [terms]: 1 + log10|x|, and 0 for 0
    sign: NDArray[np.int64]  # [terms]: 0 for positive, 1 for negative, 2 for zero
    residues: NDArray[np.int64]  # [terms, moduli]
    value: NDArray[np.int64]  # [terms]: the term itself, or WHOLE_LIMIT if it is too large


def encode_terms(terms: Sequence[int], moduli: Sequence[int] = range(2, 102)) -> Features:
    """For integers of any size, also past the range of a float."""
    value = _whole(terms)
    magnitude, sign = (1 + np.log10(np.abs(value).clip(1))) * (value != 0), (value < 0) + 2 * (value == 0)
    for index in np.flatnonzero(value == WHOLE_LIMIT).tolist():
        magnitude[index], sign[index] = 1 + math.log10(abs(terms[index])), terms[index] < 0
    return Features(magnitude.astype(np.float32), sign, _residues(terms, value, moduli), value)


def _whole(terms: Sequence[int]) -> NDArray[np.int64]:
    return np.array([term if -WHOLE_LIMIT < term < WHOLE_LIMIT else WHOLE_LIMIT for term in terms], dtype=np.int64)


def residues_of(terms: Sequence[int], moduli: Sequence[int]) -> NDArray[np.int64]:
    return _residues(terms, _whole(terms), moduli)


def _residues(terms: Sequence[int], value: NDArray[np.int64], moduli: Sequence[int]) -> NDArray[np.int64]:
    divisors = np.asarray(moduli, dtype=np.int64)
    # Division is the cost, and most terms are small and repeated.
    distinct, places = np.unique(value, return_inverse=True)
    residues: NDArray[np.int64] = (distinct[:, None] % divisors).take(places, axis=0)
    if large := np.flatnonzero(value == WHOLE_LIMIT).tolist():
        # Long division is slow, so it is done once for each group of moduli.
        periods, group = shared_periods(tuple(divisors.tolist()), 2**63 - 1)
        reduced = np.array([[terms[index] % period for period in periods] for index in large], dtype=np.int64)
        residues[large] = reduced[:, group] % divisors
    return residues


@cache
def shared_periods(moduli: tuple[int, ...], limit: int) -> tuple[list[int], list[int]]:
    """A few numbers up to `limit`, and for each modulus the index of one that it divides."""
    periods: list[int] = []
    group = {}
    for modulus in sorted(moduli, reverse=True):
        fitting = [index for index, period in enumerate(periods) if math.lcm(period, modulus) <= limit]
        if not fitting:
            periods.append(modulus)
        index = max(fitting, key=lambda index: math.gcd(periods[index], modulus), default=len(periods) - 1)
        periods[index], group[modulus] = math.lcm(periods[index], modulus), index
    return periods, [group[modulus] for modulus in moduli]


class Masked(NamedTuple):
    sequences: Sequence[list[int]]
    masks: Sequence[NDArray[np.bool_]]


class MaskedBatch(NamedTuple):
    magnitude: Tensor  # [batch, seq]
    sign: Tensor  # [batch, seq]
    residues: Tensor  # [batch, seq, moduli]
    value: Tensor  # [batch, seq]
    real: Tensor  # [batch, seq]: False at padding
    masked: Tensor  # [batch, seq]
    where: Tensor  # [n_masked]: the masked places in batch × seq, found here so that the device need not search
    share: Tensor  # of the step's loss, for each masked term

    def at_masked(self, values: Tensor) -> Tensor:
        """[batch, seq, ...] to [n_masked, ...]."""
        return values.flatten(0, 1).index_select(0, self.where)


def draw_mask(rng: np.random.Generator, length: int, rate: float) -> NDArray[np.bool_]:
    """Each term is masked with probability `rate`; if none is, then one at random."""
    mask = rng.random(length) < rate
    if not mask.any():
        mask[rng.integers(length)] = True
    return mask


def mask_at(length: int, place: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, dtype=bool)
    mask[place] = True
    return mask


def collate(
    sequences: Sequence[Sequence[int]], masks: Sequence[NDArray[np.bool_]], moduli: Sequence[int], share: float = 1.0
) -> MaskedBatch:
    lengths = np.array([len(terms) for terms in sequences])
    real = np.arange(lengths.max()) < lengths[:, None]

    def padded(values: NDArray[np.generic]) -> Tensor:
        grid = np.zeros(real.shape + values.shape[1:], dtype=values.dtype)
        grid[real] = values
        return torch.from_numpy(grid)

    features = encode_terms([term for terms in sequences for term in terms], moduli)
    masked = padded(np.concatenate(masks))
    return MaskedBatch(
        magnitude=padded(features.magnitude),
        sign=padded(features.sign),
        residues=padded(features.residues),
        value=padded(features.value),
        real=torch.from_numpy(real),
        masked=masked,
        where=masked.flatten().nonzero().squeeze(1),
        share=torch.tensor(share),
    )
