"""A sequence as a vector."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from arith_core.errors import UserError
from arith_core.sequences.features import Masked
from arith_core.sequences.model import Encoder
from arith_core.sequences.oeis.corpus import MAX_TERMS
from arith_core.sequences.scoring import passes


@torch.no_grad()
def embed_sequences(model: Encoder, sequences: Sequence[Sequence[int]]) -> NDArray[np.float32]:
    """[sequences, d_model]: the encoder's last layer, averaged over the first 128 terms, with none masked."""
    shown = [list(terms[:MAX_TERMS]) for terms in sequences]
    if not shown or not all(shown):
        raise UserError("an embedding needs at least one sequence, and at least one term in each")
    unmasked = Masked(shown, [np.zeros(len(terms), dtype=bool) for terms in shown])
    vectors = np.zeros((len(shown), model.body.arch.d_model), dtype=np.float32)
    for group, batch in passes(model, unmasked):
        total = (model.activations(batch).hidden * batch.real[..., None]).sum(1)
        vectors[group] = (total / batch.real.sum(1, keepdim=True)).cpu().numpy()
    return vectors
