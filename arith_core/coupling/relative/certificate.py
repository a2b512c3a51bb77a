"""Check a windowed network on every window that it can meet, which proves it right at every size."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arith_core.coupling.relative.fillings import Fillings, product_fillings, sum_fillings
from arith_core.coupling.relative.model import WindowModel
from arith_core.coupling.relative.windows import NARROW
from arith_core.coupling.tokens import vocabulary_size
from arith_core.errors import UserError, unknown_name

FILLINGS = {"sum": sum_fillings, "product": product_fillings}
LARGEST_CERTIFIED_BASE = 16  # which has 34 million windows
# The least margin must be this large, and this many times the largest rounding error seen.
LEAST_MARGIN, SAFETY_FACTOR = 0.1, 100
_ROUNDING_STRIDE = 16


@dataclass(frozen=True, eq=False)
class Certificate:
    margins: NDArray[np.float32] = field(repr=False)  # for each window: the right token's logit minus the best other
    rounding: float  # the largest gap between a float32 and a float64 logit, on the closest calls and 1 window in 16

    @property
    def margin(self) -> float:
        return float(self.margins.min())

    @property
    def failures(self) -> int:
        """Windows on which the right token does not win."""
        return int(np.count_nonzero(~(self.margins > 0)))

    @property
    def holds(self) -> bool:
        return self.margin >= LEAST_MARGIN and self.margin >= SAFETY_FACTOR * self.rounding

    def __repr__(self) -> str:
        return (
            f"{'CERTIFIED' if self.holds else 'NOT certified'}: wrong on {self.failures:,} of {len(self.margins):,} "
            f"windows; least margin {self.margin:.2f}, rounding error {self.rounding:.0e}"
        )


def certify(model: WindowModel, operation: Literal["sum", "product"], base: int = 10) -> Certificate:
    """If the certificate holds, greedy decoding writes the right scratchpad for every such problem."""
    if operation not in FILLINGS:
        raise unknown_name("operation", operation, FILLINGS)
    if not isinstance(model, WindowModel) or model.window.slots != NARROW.slots:
        raise UserError("only a model with the narrow window, and without signs, can be certified")
    if not 2 <= base <= LARGEST_CERTIFIED_BASE or vocabulary_size(base) > model.embed.num_embeddings:
        raise UserError(f"the base must be the model's own, and from 2 to {LARGEST_CERTIFIED_BASE}; not {base}")
    return check_every_window(model, FILLINGS[operation](base))


def check_every_window(model: Any, fillings: Iterable[Fillings]) -> Certificate:
    """`model.logits` maps windows to logits."""
    model = copy.deepcopy(model).eval()
    precise = copy.deepcopy(model).cpu().double()
    margins, rounding = [], 0.0
    for windows, targets in fillings:
        logits = model.logits(windows)
        margins.append(_margins(logits, torch.from_numpy(targets)).numpy())
        closest_call = margins[-1].argmin()
        sample = np.append(np.arange(0, len(windows), _ROUNDING_STRIDE), closest_call)
        errors = precise.logits(windows[sample]) - logits[sample]
        rounding = max(rounding, errors.abs().max().item())
    return Certificate(np.concatenate(margins), rounding)


def _margins(logits: Tensor, targets: Tensor) -> Tensor:
    right = logits.gather(1, targets[:, None])[:, 0]
    best_other = logits.scatter(1, targets[:, None], -torch.inf).amax(dim=1)
    return right - best_other
