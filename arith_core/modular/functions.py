"""The functions of N residues that an encoder is taught, and how their inputs are drawn."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from arith_core.modular.samplers import Sampler, sample_terms
from arith_core.modular.scoring import sum_mod

if TYPE_CHECKING:
    from arith_core.modular.config import ModularConfig

Function = Literal["sum", "product", "scalar_product", "asymmetric"]


def n_inputs(config: "ModularConfig") -> int:
    return config.n_terms * (2 if config.function == "scalar_product" else 1)


def draw_inputs(rng: np.random.Generator, config: "ModularConfig", sampler: Sampler, size: int) -> NDArray[np.int64]:
    lowest = int(config.function == "product")  # one zero factor would give the answer away
    return lowest + sample_terms(rng, sampler, size, n_inputs(config), config.q - lowest, filler=config.filler - lowest)


def true_values(config: "ModularConfig", terms: NDArray[np.int64]) -> NDArray[np.int64]:
    q = config.q
    if config.function == "sum":
        return sum_mod(terms, q)
    exact = terms.astype(object)  # Python integers, since int64 wraps silently
    if config.function == "product":
        values = exact.prod(axis=1)
    elif config.function == "scalar_product":
        values = (exact[:, : config.n_terms] * exact[:, config.n_terms :]).sum(axis=1)
    else:
        values = (exact**config.inner_power).sum(axis=1) ** 2 + exact[:, 0] ** config.first_power
    return np.asarray(values % q, dtype=np.int64)
