"""One transformer for every study.

Shapes: `batch`, `seq` (the tokens of this call), `keys` (those and the cached ones before them),
`heads`, `d_model`, `d_head`, and `levels` (position IDs per token; 1 unless they are coupled).
"""

from arith_core.nn.architecture import Architecture
from arith_core.nn.cache import KVCache
from arith_core.nn.hooks import ablate, hook_names, hooked, patch, run_with_cache
from arith_core.nn.positions import FIRE, Learned, Positions, Rotary, Sinusoidal
from arith_core.nn.transformer import Activations, Transformer

__all__ = [
    "FIRE",
    "Activations",
    "Architecture",
    "KVCache",
    "Learned",
    "Positions",
    "Rotary",
    "Sinusoidal",
    "Transformer",
    "ablate",
    "hook_names",
    "hooked",
    "patch",
    "run_with_cache",
]
