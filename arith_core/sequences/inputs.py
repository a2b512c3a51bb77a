"""From terms to what IntSeqBERT takes."""

from collections.abc import Sequence

import numpy as np

from arith_core.errors import UserError
from arith_core.sequences.features import MaskedBatch, collate
from arith_core.sequences.model import Encoder
from arith_core.sequences.oeis.corpus import MAX_TERMS


def model_input(model: Encoder, terms: Sequence[int | None]) -> MaskedBatch:
    """With None for each hidden term: `model(model_input(model, [1, 1, 2, None, 5]))`."""
    hidden = np.array([term is None for term in terms])
    if not 2 <= len(terms) <= MAX_TERMS:
        raise UserError(f"the network reads 2 to {MAX_TERMS} terms, not {len(terms)}")
    if not hidden.any():
        raise UserError("the network answers only about hidden terms; put None in the place of at least one")
    return collate([[int(term or 0) for term in terms]], [hidden], model.moduli)
