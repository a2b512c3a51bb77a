"""One layer of the transformer: attention and an MLP, each added to the residual stream."""

from torch import Tensor, nn

from arith_core.nn.architecture import Architecture
from arith_core.nn.attention import Attention, Context
from arith_core.nn.dropout import Dropout
from arith_core.nn.hooks import HookPoint


def build_norm(arch: Architecture, wanted: bool = True) -> nn.Module:
    if not wanted or arch.norm == "none":
        return nn.Identity()
    if arch.norm == "layer":
        return nn.LayerNorm(arch.d_model, bias=arch.norm_bias)
    return nn.RMSNorm(arch.d_model, eps=1e-6)


class MLP(nn.Module):
    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.up = nn.Linear(arch.d_model, arch.d_mlp, bias=arch.bias)
        self.gate = nn.Linear(arch.d_model, arch.d_mlp, bias=arch.bias) if arch.activation == "geglu" else None
        self.activation = nn.ReLU() if arch.activation == "relu" else nn.GELU()
        self.dropout = Dropout(arch.dropout)
        self.hook_post = HookPoint()
        self.down = nn.Linear(arch.d_mlp, arch.d_model, bias=arch.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))  # [batch, seq, d_mlp]
        if self.gate is not None:
            hidden = hidden * self.gate(x)
        out: Tensor = self.down(self.dropout(self.hook_post(hidden)))  # [batch, seq, d_model]
        return out


class Block(nn.Module):
    def __init__(self, arch: Architecture, layer: int) -> None:
        super().__init__()
        self.before_attention = build_norm(arch)
        self.after_attention = build_norm(arch, arch.post_norm)
        self.attention = Attention(arch, layer)
        self.before_mlp = build_norm(arch)
        self.after_mlp = build_norm(arch, arch.post_norm)
        self.mlp = MLP(arch)
        self.dropout = Dropout(arch.dropout)
        # The residual stream: before attention, between the two, and after the MLP.
        self.hook_resid_pre, self.hook_resid_mid, self.hook_resid_post = HookPoint(), HookPoint(), HookPoint()

    def forward(self, x: Tensor, context: Context) -> Tensor:
        """[batch, seq, d_model], in and out."""
        x = self.add_attention(x, context)
        return self.add_mlp(x)

    def add_attention(self, x: Tensor, context: Context) -> Tensor:
        x = self.hook_resid_pre(x)
        normed = self.before_attention(x)
        update = self.attention(normed, normed, context)
        out: Tensor = self.hook_resid_mid(self.after_attention(x + self.dropout(update)))
        return out

    def add_mlp(self, x: Tensor) -> Tensor:
        update = self.mlp(self.before_mlp(x))
        out: Tensor = self.hook_resid_post(self.after_mlp(x + self.dropout(update)))
        return out
