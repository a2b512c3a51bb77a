"""Which few tokens each token of a response may see, and how to gather them."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arith_core.coupling.relative.segments import LEVELS, WRITING, Segment, segmented_ids
from arith_core.coupling.tokens import EOS, Example, tokenize

ABSENT = -1
_LONGEST_KEPT, _MOST_KEPT = 1000, 512


class Slot(NamedTuple):
    """A key: its segment, and its IDs minus the query's, at the first two levels that they share."""

    segment: Segment
    offsets: tuple[int, ...]


class Places(NamedTuple):
    """For each writer, which is each token from the first `=` on."""

    segments: NDArray[np.int64]  # [writers]
    keys: NDArray[np.int32]  # [writers, slots]: where in the text each slot's token is, or ABSENT

    def fill(self, tokens: NDArray[np.int64], writers: NDArray[np.int64] | slice = slice(None)) -> NDArray[np.int64]:
        """Windows [writers, 1 + slots]: the segment, and then each slot's token or ABSENT."""
        keys = self.keys[writers]
        return np.column_stack([self.segments[writers], np.where(keys == ABSENT, ABSENT, tokens[keys])])


def _slots(segment: Segment, *offsets: Sequence[int]) -> list[Slot]:
    return [Slot(segment, combination) for combination in product(*offsets)]


def _slot_places(ids: NDArray[np.int64], writers: NDArray[np.int64], segment: Segment, slot: Slot) -> NDArray[np.int32]:
    """Where in the text each of a segment's writers finds this slot's token, if it has been written."""
    shared_levels = [level for level in LEVELS[segment] if level in LEVELS[slot.segment]][:2]
    shared_ids = ids[shared_levels]  # [levels, tokens]
    keys = np.flatnonzero(ids[-1] == slot.segment)
    # A table with an axis for each level, and room for an offset of 1 past its largest ID.
    place_of_ids = np.full(shared_ids.max(axis=1) + 2, ABSENT, dtype=np.int32)
    place_of_ids[tuple(shared_ids[:, keys])] = keys
    wanted_ids = shared_ids[:, writers] + np.array(slot.offsets)[:, None]
    found = place_of_ids[tuple(wanted_ids)]
    return np.where(found <= writers, found, ABSENT)


class Window:
    """The slots of each writing segment. The first is always the token itself; BOS is seen too, and has no slot."""

    def __init__(self, slots: Mapping[Segment, Sequence[Slot]]) -> None:
        self.slots = {segment: (Slot(segment, (0, 0)), *slots[segment]) for segment in WRITING}
        self.width = max(map(len, self.slots.values()))
        self._kept: dict[tuple[int, int, bytes], Places] = {}

    def places(self, example: Example) -> Places:
        """Problems of one shape have the same places, and training meets few shapes: small ones are kept."""
        if len(example.text) > _LONGEST_KEPT:
            return self._find(example)
        shape = (len(example.query), len(example.ids), example.ids.tobytes())
        if (places := self._kept.get(shape)) is None:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            places = self._kept[shape] = self._find(example)
        return places

    def _find(self, example: Example) -> Places:
        ids, first = segmented_ids(example), len(example.query) - 1
        places = np.full((ids.shape[1] - first, self.width), ABSENT, dtype=np.int32)
        for segment, slots in self.slots.items():
            writers = np.flatnonzero(ids[-1] == segment)
            for column, slot in enumerate(slots if len(writers) else ()):
                places[writers - first, column] = _slot_places(ids, writers, segment, slot)
        return Places(ids[-1, first:], places)

    def gather(self, example: Example) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The windows of a correct scratchpad, and the token that must follow each."""
        tokens = tokenize(example.text + EOS)
        return self.places(example).fill(tokens), tokens[len(example.query) :]


_NEAR, _HERE_AND_NEXT = (-1, 0, 1), (0, 1)


def _narrow(signs: Sequence[Slot]) -> Window:
    return Window(
        {
            Segment.SUMS: [
                *_slots(Segment.SUMS, _HERE_AND_NEXT, [-1]),
                *_slots(Segment.ADDENDS, _HERE_AND_NEXT, [-1]),
                *_slots(Segment.ADDENDS, _HERE_AND_NEXT, [0]),
                *signs,
            ],
            Segment.PARTIALS: [*_slots(Segment.A, _HERE_AND_NEXT), *_slots(Segment.B, _HERE_AND_NEXT)],
            Segment.TOTALS: [
                *_slots(Segment.TOTALS, [-1], _HERE_AND_NEXT),
                *_slots(Segment.PARTIALS, [0], _HERE_AND_NEXT),
                *_slots(Segment.B, [1]),
            ],
        }
    )


# One-sided, and so small that all its fillings can be listed.
NARROW = _narrow(signs=[])
NARROW_SIGNED = _narrow(signs=_slots(Segment.B, [-1]))
# Every earlier token that shares a level with the writer, and differs by at most 1 at each shared level.
WIDE = Window(
    {
        Segment.SUMS: [
            *_slots(Segment.SUMS, _NEAR, [-1]),
            *_slots(Segment.SUMS, [-1], [0]),
            *_slots(Segment.ADDENDS, _NEAR, _NEAR),
            *_slots(Segment.B, _NEAR),
        ],
        Segment.PARTIALS: [
            *_slots(Segment.PARTIALS, _HERE_AND_NEXT, [-1]),
            *_slots(Segment.PARTIALS, [-1], [0]),
            *_slots(Segment.A, _NEAR),
            *_slots(Segment.B, _NEAR),
        ],
        Segment.TOTALS: [
            *_slots(Segment.TOTALS, [-1], _NEAR),
            *_slots(Segment.TOTALS, [0], [-1]),
            *_slots(Segment.PARTIALS, _NEAR, _NEAR),
            *_slots(Segment.B, _NEAR),
        ],
    }
)
