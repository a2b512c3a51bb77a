"""The part of a problem that a token lies in. It follows from the levels that the token uses, and from `=`."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from arith_core.coupling.tokens import Example

N_LEVELS = 3


class Segment(IntEnum):
    # The three that write come first, so that they can index a table.
    SUMS = 0  # of an addition
    PARTIALS = 1  # stage 1 of a product
    TOTALS = 2  # stage 2
    ADDENDS = 3
    A = 4
    B = 5  # also the signs of signed addends, which have the same single level
    NONE = 6  # BOS and `*`


LEVELS = {
    Segment.SUMS: (0, 1),
    Segment.PARTIALS: (0, 1, 2),
    Segment.TOTALS: (1, 2),
    Segment.ADDENDS: (0, 1),
    Segment.A: (0,),
    Segment.B: (1,),
    Segment.NONE: (),
}
WRITING = (Segment.SUMS, Segment.PARTIALS, Segment.TOTALS)


def _segment_table() -> NDArray[np.int64]:
    """[whether a token writes, the bits of the levels that it uses]."""
    table = np.full((2, 2**N_LEVELS), Segment.NONE)
    for segment, levels in LEVELS.items():
        table[int(segment in WRITING), sum(2**level for level in levels)] = segment
    return table


_SEGMENT_OF = _segment_table()


def segmented_ids(example: Example) -> NDArray[np.int64]:
    """[4, tokens]: three levels of IDs, and then the segment."""
    ids = np.zeros((N_LEVELS + 1, len(example.text)), dtype=np.int64)
    ids[: len(example.ids)] = example.ids
    levels_used = 2 ** np.arange(N_LEVELS) @ (ids[:N_LEVELS] > 0)  # [tokens]: a bit for each level
    writes = np.arange(len(example.text)) >= len(example.query) - 1
    ids[-1] = _SEGMENT_OF[writes.astype(int), levels_used]
    return ids
