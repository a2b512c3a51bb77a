"""Training distributions over Z_q^N, which differ in how many terms are not the filler."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from arith_core.errors import UserError, unknown_name

Sampler = Literal["default", "uni", "inv_sqrt"]
SAMPLERS: tuple[Sampler, ...] = get_args(Sampler)
LARGEST_Q = 2**62  # two residues must add without leaving int64


def _check(sampler: str, n_terms: int, q: int) -> None:
    if sampler not in SAMPLERS:
        raise unknown_name("sampler", sampler, SAMPLERS)
    if n_terms < 1:
        raise UserError(f"n_terms must be at least 1, not {n_terms}")
    if not 2 <= q <= LARGEST_Q:
        raise UserError("q must be between 2 and 2^62")


def _log_binomial(n_terms: int, q: int) -> NDArray[np.float64]:
    """ln P(n terms are not the filler) under uniform sampling; in logs, since q^-N underflows."""
    counts = np.arange(n_terms + 1)
    ways = gammaln(n_terms + 1) - gammaln(counts + 1) - gammaln(n_terms - counts + 1)
    return np.asarray(ways + counts * np.log1p(-1 / q) - (n_terms - counts) * np.log(q))


def count_distribution(sampler: Sampler, n_terms: int, q: int, *, allow_empty: bool = False) -> NDArray[np.float64]:
    """P(n terms are not the filler), for n = 0..N.

    The sparse samplers never draw n = 0. The paper's KL table does count it: `allow_empty` follows that.
    """
    _check(sampler, n_terms, q)
    if sampler == "default":
        return np.exp(_log_binomial(n_terms, q))
    fillers = n_terms - np.arange(n_terms + 1)
    weights = 1 / np.sqrt(fillers + 1) if sampler == "inv_sqrt" else np.ones(n_terms + 1)
    weights[0] *= allow_empty
    return np.asarray(weights / weights.sum())


def kl_from_uniform(sampler: Sampler, n_terms: int, q: int, *, allow_empty: bool = False) -> float:
    """KL(train ‖ test) in nats. Given the count the two agree, so it is the KL of the counts."""
    train = count_distribution(sampler, n_terms, q, allow_empty=allow_empty)
    seen = train > 0
    return max(0.0, float(train[seen] @ (np.log(train[seen]) - _log_binomial(n_terms, q)[seen])))


def sample_terms(
    rng: np.random.Generator, sampler: Sampler, size: int, n_terms: int, q: int, *, filler: int = 0
) -> NDArray[np.int64]:
    """`size` problems, as [size, n_terms]."""
    _check(sampler, n_terms, q)
    if not 0 <= filler < q:
        raise UserError(f"filler={filler} is not a residue mod q={q}")
    if sampler == "default":
        return rng.integers(q, size=(size, n_terms))
    counts = rng.choice(n_terms + 1, size=size, p=count_distribution(sampler, n_terms, q))
    others = (filler + rng.integers(1, q, size=(size, n_terms))) % q
    kept = rng.permuted(np.arange(n_terms) < counts[:, None], axis=1)
    return np.where(kept, others, filler)
