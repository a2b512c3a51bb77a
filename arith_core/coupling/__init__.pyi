from .addition import write_addition
from .calculator import Calculation, calculate, shipped_model
from .config import AdditionConfig, CouplingConfig, MultiplicationConfig, ParityConfig, shipped_decoder
from .handmade import HandmadeAdder
from .learning.asking import ask, learn
from .learning.benchmark import BENCHMARK
from .learning.exporting import export
from .learning.reading import read_examples
from .learning.report import learned_in_words
from .learning.task import LearnConfig
from .learning.verifying import Verification, verify
from .machines.machine import Machine
from .multiplication import write_product
from .own_task import TextConfig
from .parity import write_parity
from .problem import cell_problems
from .relative.signed import write_signed_addition
from .relative.task import RelativeConfig
from .scoring import first_wrong_tokens, solved
from .tokens import VOCABULARY, Example, model_input
from .windows.certificate import Certificate, certify, certify_learned

__all__ = [
    "BENCHMARK",
    "VOCABULARY",
    "AdditionConfig",
    "Calculation",
    "Certificate",
    "CouplingConfig",
    "Example",
    "HandmadeAdder",
    "LearnConfig",
    "Machine",
    "MultiplicationConfig",
    "ParityConfig",
    "RelativeConfig",
    "TextConfig",
    "Verification",
    "ask",
    "calculate",
    "cell_problems",
    "certify",
    "certify_learned",
    "export",
    "first_wrong_tokens",
    "learn",
    "learned_in_words",
    "model_input",
    "read_examples",
    "shipped_decoder",
    "shipped_model",
    "solved",
    "verify",
    "write_addition",
    "write_parity",
    "write_product",
    "write_signed_addition",
]
