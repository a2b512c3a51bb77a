"""Integers of any size as magnitude, sign and residues, and masked batches of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_INT64_LIMIT = 2**63


class Features(NamedTuple):
    magnitude: NDArray[np.float32]  # [terms]: 1 + log10|x|, and 0 for 0
    sign: NDArray[np.int64]  # [terms]: 0 for positive, 1 for negative, 2 for zero
    residues: NDArray[np.int64]  # [terms, moduli]


def encode_terms(terms: Sequence[int], moduli: Sequence[int] = range(2, 102)) -> Features:
    """Exact for integers of any size: none is converted to a float."""
    magnitude = np.array([1 + math.log10(abs(term)) if term else 0.0 for term in terms], dtype=np.float32)
    sign = np.array([0 if term > 0 else 1 if term else 2 for term in terms], dtype=np.int64)
    large = {index: term for index, term in enumerate(terms) if abs(term) >= _INT64_LIMIT}
    small = np.array([0 if index in large else term for index, term in enumerate(terms)], dtype=np.int64)
    residues = small[:, None] % np.asarray(moduli, dtype=np.int64)
    for index, term in large.items():
        residues[index] = [term % int(modulus) for modulus in moduli]
    return Features(magnitude, sign, residues)


class MaskedBatch(NamedTuple):
    magnitude: Tensor  # [batch, seq]
    sign: Tensor  # [batch, seq]
    residues: Tensor  # [batch, seq, moduli]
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
        real=torch.from_numpy(real),
        masked=masked,
        where=masked.flatten().nonzero().squeeze(1),
        share=torch.tensor(share),
    )
