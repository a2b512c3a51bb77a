"""Length generalization by scratchpads and position coupling (Cho et al., 2025), and past it to any length."""

from arith_core.coupling.addition import write_addition
from arith_core.coupling.calculator import Calculation, calculate
from arith_core.coupling.config import CouplingConfig
from arith_core.coupling.handmade import HandmadeAdder
from arith_core.coupling.multiplication import write_product
from arith_core.coupling.parity import write_parity
from arith_core.coupling.parity_config import ParityConfig
from arith_core.coupling.product_config import MultiplicationConfig
from arith_core.coupling.relative.certificate import Certificate, certify
from arith_core.coupling.relative.config import RelativeConfig
from arith_core.coupling.shipped import shipped_decoder, shipped_model
from arith_core.coupling.signed import write_signed_addition
from arith_core.coupling.text import TextConfig
from arith_core.coupling.tokens import Example

__all__ = [
    "Calculation",
    "Certificate",
    "CouplingConfig",
    "Example",
    "HandmadeAdder",
    "MultiplicationConfig",
    "ParityConfig",
    "RelativeConfig",
    "TextConfig",
    "calculate",
    "certify",
    "shipped_decoder",
    "shipped_model",
    "write_addition",
    "write_parity",
    "write_product",
    "write_signed_addition",
]
