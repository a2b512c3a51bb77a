"""Position schemes that see only the differences of the coupled IDs."""

import torch
from torch import Tensor, nn

from arith_core.coupling.relative.segments import N_LEVELS, WRITING, Segment
from arith_core.coupling.relative.windows import ABSENT
from arith_core.coupling.tokens import BOS, VOCABULARY
from arith_core.nn import Positions, Rotary

# A bias must grow to tens, where the other weights stay near 1, and all share one learning rate.
BIAS_GAIN = 30.0
_REACH = 2  # larger differences count as this one
_RELATIONS = 2 * _REACH + 2  # the differences, and "a level that one of the two does not use"


class CoupledRotary(Rotary):
    """RoPE on the coupled IDs: each level turns its own part of the head."""

    def rotate(self, x: Tensor, ids: Tensor) -> Tensor:
        parts = zip(x.chunk(ids.shape[-1], dim=-1), torch.split(ids, 1, dim=-1), strict=True)
        return torch.cat([Rotary.rotate(self, part, level) for part, level in parts], dim=-1)


class RelativeBias(Positions):
    """A learned bias for each pair of segments and each difference of IDs. It takes `segmented_ids`."""

    def __init__(self, n_heads: int, n_levels: int) -> None:
        super().__init__()
        self.n_levels = n_levels
        self.table = nn.Parameter(torch.zeros(n_heads, len(Segment) ** 2 * _RELATIONS**n_levels))

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        query = query_ids.unsqueeze(2)  # [batch, seq, 1, levels + 1]
        key = key_ids.unsqueeze(1)  # [batch, 1, keys, levels + 1]
        # The table's column: a number whose digits are the two segments, and then each level's relation.
        index = query[..., N_LEVELS] * len(Segment) + key[..., N_LEVELS]
        for level in range(self.n_levels):
            relation = (key[..., level] - query[..., level]).clamp(-_REACH, _REACH) + _REACH
            shared = (key[..., level] > 0) & (query[..., level] > 0)
            index = index * _RELATIONS + relation.where(shared, _RELATIONS - 1)
        scores = (BIAS_GAIN * self.table).index_select(1, index.flatten())  # [heads, batch × seq × keys]
        return scores.view(-1, *index.shape).transpose(0, 1)


class WindowBias(Positions):
    """A learned bias for each slot of a window, and one for BOS. The "IDs" are the windows themselves.

    In a single layer a key and its value depend on the token alone. So the keys are the vocabulary, and a token
    gets the log-sum-exp of the biases of the slots that hold it: the same softmax as over the slots.
    """

    def __init__(self, n_heads: int, n_slots: int, n_tokens: int) -> None:
        super().__init__()
        self.n_tokens = n_tokens
        self.table = nn.Parameter(torch.zeros(len(WRITING), n_heads, n_slots + 1))

    def bias(self, layer: int, query_ids: Tensor, key_ids: Tensor) -> Tensor:
        (windows,) = query_ids
        segments, slots = windows[:, 0], windows[:, 1:]
        tokens = nn.functional.pad(slots, (0, 1), value=VOCABULARY.index(BOS)).unsqueeze(1)  # [windows, 1, slots + 1]
        biases = (BIAS_GAIN * self.table).index_select(0, segments)  # [windows, heads, slots + 1]
        return bias_by_token(biases.masked_fill(tokens == ABSENT, -torch.inf), tokens.clamp_min(0), self.n_tokens)


def bias_by_token(slot_biases: Tensor, tokens: Tensor, n_tokens: int) -> Tensor:
    """From biases [windows, heads, slots] and tokens [windows, 1, slots], to [1, heads, windows, vocabulary]."""
    totals = slot_biases.new_zeros(*slot_biases.shape[:2], n_tokens)  # [windows, heads, vocabulary]
    totals = totals.scatter_add(2, tokens.expand_as(slot_biases), slot_biases.softmax(-1))
    # The clamp keeps the logarithm's gradient finite for a token that no slot holds.
    logs = totals.clamp_min(torch.finfo(totals.dtype).tiny).log()
    return logs.masked_fill(totals == 0, -torch.inf).transpose(0, 1).unsqueeze(0)
