"""Checks of a modular task's data: that it is scored on what it is trained on, and not on the very same problems."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor

from arith_core.errors import UserError
from arith_core.modular.angles import decode_angle
from arith_core.modular.functions import is_defined, true_values
from arith_core.modular.samplers import Residues
from arith_core.modular.settings import ModularSettings

_LARGEST_DECODED_Q = 2**20  # above it, a float32 point no longer tells its residue


def target_notes(config: ModularSettings, inputs: Tensor, targets: Tensor) -> list[str]:
    """For a training batch that the user's code has made. A few wrong targets may be noise that is meant."""
    terms, answers = _residues(inputs, config.q), _residues(targets, config.q)
    if config.q > _LARGEST_DECODED_Q or terms.shape[1:] != (config.n_inputs,) or answers.shape != terms.shape[:1]:
        return []
    defined = is_defined(config, terms)
    wrong = float((answers[defined] != true_values(config, terms[defined])).mean())
    finding = f"{wrong:.0%} of the training targets are not the {config.function} that the run is scored on"
    if wrong > 0.5:
        raise UserError(f"{finding}; to train and score another one, set function=your_function")
    return [finding] if wrong else []


def _residues(encoded: Tensor, q: int) -> Residues:
    is_points = encoded.is_floating_point() and encoded.shape[-1] == 2
    return decode_angle(encoded.numpy(), q) if is_points else encoded.long().numpy()


def share_trained_on(config: ModularSettings, test: Residues, training: Iterable[Residues]) -> float:
    """Without positions, the same terms in another order are the same input."""

    def as_inputs(terms: Residues) -> list[bytes]:
        return [row.tobytes() for row in (np.sort(terms, axis=1) if config.is_symmetric else terms)]

    tested = as_inputs(test)
    unseen = set(tested)
    for terms in training:
        unseen.difference_update(as_inputs(terms))
    return 1 - sum(problem in unseen for problem in tested) / len(tested)
