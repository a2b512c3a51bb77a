"""The size of a transformer, and the choices in which the three papers' blocks differ."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Architecture:
    n_layers: int
    n_heads: int
    d_model: int
    d_head: int
    d_mlp: int
    causal: bool = False
    activation: Literal["gelu", "geglu", "relu"] = "gelu"
    norm: Literal["layer", "rms", "none"] = "layer"
    post_norm: bool = False  # normalise each residual sum too, not only each sublayer's input
    bias: bool = True
    dropout: float = 0.0
    bf16: bool = False  # autocast the blocks while training; what comes before and after them stays in float32
    final_norm: bool | None = None  # None: only where there is no post_norm
    scale_scores: bool = True  # divide attention scores by √d_head; T5 does not
    norm_bias: bool = True  # of LayerNorm

    @property
    def has_final_norm(self) -> bool:
        return not self.post_norm if self.final_norm is None else self.final_norm
