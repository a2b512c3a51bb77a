"""Length generalization by scratchpads and position coupling (Cho et al., 2025).

The paper, in reading order: `tokens`, a scratchpad in `problems/`, `model`, `task`, `scoring`, and the theorem in
`handmade/`. Past the paper: `farther/` (to longer problems), `relative/` (to any length), `discovery/` (from
examples alone) and `own/` (a user's task).
"""

from arith_core.coupling.discovery.asking import ask, learn, learned_in_words
from arith_core.coupling.discovery.benchmark import BENCHMARK
from arith_core.coupling.discovery.certificate import certify_learned
from arith_core.coupling.discovery.study import LearnConfig
from arith_core.coupling.farther.shipped import shipped_decoder
from arith_core.coupling.farther.study import CouplingConfig, MultiplicationConfig
from arith_core.coupling.handmade.adder import HandmadeAdder
from arith_core.coupling.own.text import TextConfig
from arith_core.coupling.problems.addition.scratchpad import write_addition
from arith_core.coupling.problems.multiplication.scratchpad import write_product
from arith_core.coupling.problems.parity import ParityConfig, write_parity
from arith_core.coupling.relative.calculator import Calculation, calculate
from arith_core.coupling.relative.certificate import Certificate, certify
from arith_core.coupling.relative.shipped import shipped_model
from arith_core.coupling.relative.signed import write_signed_addition
from arith_core.coupling.relative.study import RelativeConfig
from arith_core.coupling.scoring import solved
from arith_core.coupling.tokens import VOCABULARY, Example, model_input

__all__ = [
    "BENCHMARK",
    "VOCABULARY",
    "Calculation",
    "Certificate",
    "CouplingConfig",
    "Example",
    "HandmadeAdder",
    "LearnConfig",
    "MultiplicationConfig",
    "ParityConfig",
    "RelativeConfig",
    "TextConfig",
    "ask",
    "calculate",
    "certify",
    "certify_learned",
    "learn",
    "learned_in_words",
    "model_input",
    "shipped_decoder",
    "shipped_model",
    "solved",
    "write_addition",
    "write_parity",
    "write_product",
    "write_signed_addition",
]
