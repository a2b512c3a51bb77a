"""Modular addition, learned from sparse training data (Saxena et al., 2025).

The paper, in reading order: `samplers`, `angles`, `model`, `functions`, `scoring`, `task`, `study`; then its baseline
`curriculum`, its application `lwe`, and its other tasks in `strings/`. Past the paper: `growth/`, `split/`
and `exact/`.
"""

from arith_core.modular.angles import decode_angle, encode_angle, regularised_loss
from arith_core.modular.exact.calculator import calculate
from arith_core.modular.exact.shipped import shipped_vernier
from arith_core.modular.exact.study import ModularConfig
from arith_core.modular.exact.vernier import Vernier
from arith_core.modular.inputs import model_input
from arith_core.modular.lwe import LweConfig, sensitivities
from arith_core.modular.samplers import SAMPLERS, kl_from_uniform, sample_terms
from arith_core.modular.scoring import chance
from arith_core.modular.strings.study import StringsConfig

__all__ = [
    "SAMPLERS",
    "LweConfig",
    "ModularConfig",
    "StringsConfig",
    "Vernier",
    "calculate",
    "chance",
    "decode_angle",
    "encode_angle",
    "kl_from_uniform",
    "model_input",
    "regularised_loss",
    "sample_terms",
    "sensitivities",
    "shipped_vernier",
]
