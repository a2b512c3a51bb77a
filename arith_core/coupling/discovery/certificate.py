"""From examples to a proof: check a learned adder on every window that it can meet.

`relative.fillings` lists what the hand-designed window can hold in a correct scratchpad. If each slot that was found
is one of that window's, the same list covers all that the learned network can ever see.
"""

from collections.abc import Iterator

import numpy as np

from arith_core.coupling.discovery.layout import END, Ints, Syntax
from arith_core.coupling.discovery.model import FoundWindowModel
from arith_core.coupling.discovery.search import MOST_SLOTS
from arith_core.coupling.discovery.slots import Slot
from arith_core.coupling.relative.certificate import Certificate, check_every_window
from arith_core.coupling.relative.fillings import Fillings, sum_fillings
from arith_core.coupling.tokens import VOCABULARY
from arith_core.errors import UserError

_SYNTAX = Syntax("+0123456789=>", separators="+=>", n_stages=1)
# The columns of a hand-designed window, after the segment, under their names in the grammar of slots.
_DESIGNED = [
    "stage1[f][left l-1]",
    "stage1[f-1][left l-1]",
    "stage1[f-1][left l]",
    "query[f-1][right l-1]",
    "query[f-1][right l]",
    "query[f][right l-1]",
    "query[f][right l]",
]


def certify_learned(model: FoundWindowModel) -> Certificate:
    """For a network learned from the texts of `write_addition`. If it holds, the network adds right at every size."""
    if not isinstance(model, FoundWindowModel) or model.syntax != _SYNTAX:
        raise UserError("only a network learned from the scratchpads of write_addition can be certified")
    return check_every_window(model, _fillings(model))


def _column_of(slot: Slot) -> int:
    name = slot.name.removesuffix("?")
    # Whether a field reaches some offset does not depend on the end from which it is counted.
    mirrored = slot._replace(from_right=1 - slot.from_right).name.removesuffix("?")
    for candidate in (name, mirrored) if slot.presence_only else (name,):
        if candidate in _DESIGNED:
            return 1 + _DESIGNED.index(candidate)
    raise UserError(f"the slot {slot.name} lies outside the window whose fillings can be listed")


def _fillings(model: FoundWindowModel) -> Iterator[Fillings]:
    slots = model.window(1)
    columns = [_column_of(slot) for slot in slots]
    # A slot never holds a separator. The last entry serves ABSENT, which is -1.
    as_target = np.array([model.syntax.token_of.get(character, END) for character in VOCABULARY])
    in_a_slot = np.array([*np.where([character.isdigit() for character in VOCABULARY], as_target, END), END])

    cases: list[Ints] = []
    for designed, targets in sum_fillings(10):
        windows = np.zeros((len(targets), 1 + MOST_SLOTS), dtype=np.int64)
        for place, (slot, column) in enumerate(zip(slots, columns, strict=True), start=1):
            tokens = in_a_slot[designed[:, column]]
            windows[:, place] = tokens != END if slot.presence_only else tokens
        cases.append(np.column_stack([windows, as_target[targets]]))
    different = np.unique(np.concatenate(cases), axis=0)
    yield different[:, :-1], different[:, -1]
