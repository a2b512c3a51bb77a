"""A slot in words."""

import re

from arith_core.coupling.discovery.slots import FIELD_RULES, OFFSET_IS_ODD, OFFSET_RULES, Slot

_FIELDS = {
    "0": "the first field",
    "1": "the second field",
    "2": "the third field",
    "last": "the last field",
    "f": "the field with the same number",
    "f-1": "the field one earlier",
    "f-2": "the field two earlier",
    "f+1": "the field one later",
}
_OFFSETS = {
    "0": "the first token",
    "1": "the second token",
    "l": "the token at this place",
    "l-1": "the token one place back",
    "l-2": "the token two places back",
    "l-3": "the token three places back",
    "l+1": "the token one place on",
    "l+2": "the token two places on",
    "l+3": "the token three places on",
}


def describe(slot: Slot, stage: int, n_stages: int) -> str:
    """For a writer in `stage`, of a response with `n_stages`."""
    words = _place(slot, stage, n_stages)
    if slot.presence_only:
        words = f"whether there is {words}"
    return f"in stage {stage} of the response: {words}" if n_stages > 1 else words


def _place(slot: Slot, stage: int, n_stages: int) -> str:
    if slot.stage < 0:
        return f"whether this {'place' if slot.stage == OFFSET_IS_ODD else 'field'} is an odd or an even one"
    field, offset = FIELD_RULES[slot.field_rule].words, OFFSET_RULES[slot.offset_rule].words
    if slot.stage == stage and (field, offset, slot.from_right) == ("f", "l-1", 0):
        return "the token just written"
    token = _OFFSETS.get(offset) or f"the token at place {_formula(offset)}"
    within = _FIELDS.get(field) or f"field {_formula(field)}"
    part = "the query" if slot.stage == 0 else f"stage {slot.stage}" if n_stages > 1 else "the response"
    return f"{token} in {within} of {part}, counted from the {'right' if slot.from_right else 'left'}"


def _formula(rule: str) -> str:
    names = {"last": "the last field", "2l": "twice this place", "l": "this place", "f": "this field's number"}
    names |= {"//2": ", halved", "+": " + ", "-": " − "}
    return "(" + re.sub("|".join(map(re.escape, names)), lambda part: names[part[0]], rule) + ")"
