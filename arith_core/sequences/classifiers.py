"""A speed trick: the softmax of each of a hundred classifiers, whose logits stand side by side."""

from collections.abc import Sequence

import torch
from torch import Tensor


def log_softmax_each(logits: Tensor, sizes: Sequence[int], owner: Tensor) -> Tensor:
    """`logits` is [rows, sum of sizes], and `owner` gives each column's classifier."""
    if logits.device.type == "cpu":
        return one_by_one(logits, sizes)
    return all_at_once(logits, len(sizes), owner)


def one_by_one(logits: Tensor, sizes: Sequence[int]) -> Tensor:
    return torch.cat([own.log_softmax(-1) for own in torch.split(logits, list(sizes), dim=-1)], dim=-1)


def all_at_once(logits: Tensor, n_classifiers: int, owner: Tensor) -> Tensor:
    """A dozen operations in place of hundreds, which is what a GPU's time goes by."""
    owners = owner.expand_as(logits)
    for_each = logits.new_zeros(len(logits), n_classifiers)
    highest = for_each.scatter_reduce(1, owners, logits.detach(), "amax", include_self=False)
    shifted = logits - highest.gather(1, owners)  # so that no exponential overflows
    totals = for_each.scatter_add(1, owners, shifted.exp())
    return shifted - totals.log().gather(1, owners)
