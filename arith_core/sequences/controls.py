"""Two predictors of residues that need no network, fitted on training sequences."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arith_core.sequences.features import Masked
from arith_core.sequences.residues import residues_of
from arith_core.sequences.spectrum import Floats

_EM_STEPS = 30


def control_cross_entropies(fit: Masked, scored: Masked, moduli: Sequence[int]) -> dict[str, Floats]:
    """For each control, [scored sequences, moduli]: its cross-entropy, summed over the masked terms.

    `frequencies` knows how common each residue is. `copy` mixes that with the residues of the nearest visible term
    on each side, with three weights for each modulus.
    """
    first_class = np.cumsum([0, *moduli[:-1]])
    terms = [term for sequence in fit.sequences for term in sequence]
    counts = 1 + np.bincount((residues_of(terms, moduli) + first_class).ravel(), minlength=sum(moduli))
    frequencies = counts / np.repeat(np.add.reduceat(counts, first_class), moduli)

    def parts(masked: Masked) -> NDArray[np.float32]:
        truth, left, right = (residues_of(terms, moduli) for terms in _with_neighbours(masked))
        return np.stack([frequencies[truth + first_class], truth == left, truth == right], dtype=np.float32)

    known = parts(fit)  # [3, masked terms, moduli]: the probability that each part gives to the truth
    weights = np.full((3, 1, len(moduli)), 1 / 3, dtype=np.float32)
    for _ in range(_EM_STEPS):
        joint = weights * known
        weights = (joint / joint.sum(0)).mean(1, keepdims=True)

    unseen = parts(scored)
    starts = np.cumsum([0, *(mask.sum() for mask in scored.masks[:-1])])
    probabilities = {"frequencies": unseen[0], "copy": (weights * unseen).sum(0)}
    return {name: np.add.reduceat(-np.log(p, dtype=float), starts) for name, p in probabilities.items()}


def _with_neighbours(masked: Masked) -> tuple[list[int], ...]:
    """Each masked term, and the nearest visible terms before and after it. At an end, the one there is serves twice."""
    rows = []
    for terms, mask in zip(*masked, strict=True):
        visible = [term for term, is_hidden in zip(terms, mask, strict=True) if not is_hidden] or [0]
        for n_hidden_before, place in enumerate(np.flatnonzero(mask).tolist()):
            after = place - n_hidden_before  # the index in `visible` of the next visible term
            rows.append((terms[place], visible[max(after - 1, 0)], visible[min(after, len(visible) - 1)]))
    return tuple(map(list, zip(*rows, strict=True)))
