"""From terms to what a modular network takes."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from arith_core.errors import UserError
from arith_core.modular.angles import encode_angle
from arith_core.modular.settings import ModularSettings


def model_input(config: ModularSettings, terms: ArrayLike) -> Tensor:
    """For one problem's terms, or a list of problems: `model(model_input(config, [5, 9, 200]))`."""
    residues = np.atleast_2d(np.asarray(terms, dtype=object) % config.q).astype(np.int64)  # [problems, terms]
    takes_any_count = config.is_symmetric and config.pools
    if residues.ndim != 2 or not (takes_any_count or residues.shape[1] == config.n_inputs):
        raise UserError(f"this network takes problems of {config.n_inputs} terms, not of shape {residues.shape}")
    return torch.from_numpy(residues if config.embedding == "token" else encode_angle(residues, config.q))
