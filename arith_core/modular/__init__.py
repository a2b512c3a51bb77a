"""Modular addition, learned from sparse training data (Saxena et al., 2025)."""

from arith_core.modular.angles import decode_angle, encode_angle, regularised_loss
from arith_core.modular.calculator import calculate, shipped_vernier
from arith_core.modular.config import ModularConfig
from arith_core.modular.lwe import LweConfig
from arith_core.modular.samplers import SAMPLERS, kl_from_uniform, sample_terms
from arith_core.modular.scoring import chance
from arith_core.modular.strings.config import StringsConfig
from arith_core.modular.vernier import Vernier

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
    "regularised_loss",
    "sample_terms",
    "shipped_vernier",
]
