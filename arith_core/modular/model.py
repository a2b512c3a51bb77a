"""Angles in, one point out."""

from torch import Tensor, nn

from arith_core.nn import Architecture, Transformer


class AngularModel(nn.Module):
    """An encoder with max pooling. It has no positions, since a sum does not depend on the order."""

    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.embed = nn.Linear(2, arch.d_model)
        self.body = Transformer(arch)
        self.head = nn.Linear(arch.d_model, 2)

    def forward(self, points: Tensor) -> Tensor:
        """[batch, n_terms, 2] to [batch, 2]."""
        output: Tensor = self.head(self.body(self.embed(points)).hidden.max(dim=1).values)
        return output
