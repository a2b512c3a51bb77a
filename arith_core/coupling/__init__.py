"""Length generalization by scratchpads and position coupling (Cho et al., 2025)."""

from arith_core.coupling.addition import parse_addition, write_addition
from arith_core.coupling.config import CouplingConfig
from arith_core.coupling.tokens import Example

__all__ = ["CouplingConfig", "Example", "parse_addition", "write_addition"]
