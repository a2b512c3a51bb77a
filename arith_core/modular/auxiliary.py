"""A successor of the paper: the auxiliary modulus (Kikuchi et al., 2026, arXiv 2605.07648).

The problems stay uniform, and some labels become easier. Those are the sum mod Kq, which goes round its circle K times
less often than the sum mod q. Every term and every label is a point on both circles, and tests read the one of q.
"""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from arith_core.modular.angles import encode_angle
from arith_core.modular.functions import sum_mod
from arith_core.modular.model import ResidueModel
from arith_core.modular.samplers import Residues
from arith_core.nn import Architecture


def on_both_circles(values: Residues, q: int, factor: int) -> NDArray[np.float32]:
    """[...] to [..., 4]."""
    return np.concatenate([encode_angle(values, q), encode_angle(values, factor * q)], axis=-1)


def mixed_labels(rng: np.random.Generator, terms: Residues, q: int, factor: int, share: float) -> Residues:
    """The sum mod Kq for that share of the problems, and mod q for the others. The network is not told which."""
    is_auxiliary = rng.random(len(terms)) < share
    return np.where(is_auxiliary, sum_mod(terms, factor * q), sum_mod(terms, q))


class AuxiliaryModel(ResidueModel):
    def __init__(self, arch: Architecture) -> None:
        super().__init__(arch)
        self.embed, self.head = nn.Linear(4, arch.d_model), nn.Linear(arch.d_model, 4)

    def both_points(self, terms: Tensor) -> Tensor:
        """[batch, seq, 4] to [batch, 4]."""
        return super().forward(terms)

    def forward(self, terms: Tensor, ids: Tensor | None = None) -> Tensor:
        return self.both_points(terms)[:, :2]
