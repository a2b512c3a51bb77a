"""The claims of Cho et al. The whole response must be right, outside the training box.

The paper's baselines fall away just outside its box, which is written here as 0.
"""

from collections.abc import Iterator
from typing import cast

from arith_core.claims.evidence import Evidence, Group, Settings
from arith_core.claims.verdicts import LEVEL, Comparison, Row, Trial, all_ahead, compared, judged, largest
from arith_core.coupling import HandmadeAdder, write_addition
from arith_core.coupling.settings import ScratchpadSettings

_COMPUTE = "63M × 20M"
_METHOD: Settings = {"positions": "coupled", "scratchpad": True}
_PUBLISHED = {**_METHOD, "sharpen": 1.0, "decoys": 0}
_ADDITION = {**_PUBLISHED, "layout": "standard", "chunks": 2}
_ROPE = {"positions": "rope"}
_MASTERED = 0.9  # at the corner of the training box
_ABLATIONS: list[tuple[str, Settings, bool]] = [  # what is taken away, and whether the paper says that it is needed
    ("Coupling needs the scratchpad", {"scratchpad": False}, True),
    ("Length needs the response reversed", {"layout": "no_reversal"}, True),
    ("The leading zeros can be dropped", {"layout": "no_leading_zeros"}, False),
]


def rows(evidence: Evidence) -> Iterator[Row]:
    parity = Comparison("parity", _METHOD, _ROPE, "far_corner", lambda group: _unless(group, (20,), (100,)))
    yield compared(evidence, "Parity: coupling beats RoPE at 100 bits", 20, (100, 0), "25M × 1M", parity)
    yield _far_past_the_box(evidence)
    product = Comparison(
        "multiplication", _PUBLISHED, _ROPE, "far_corner", lambda group: _unless(group, (10, 10), (14, 14))
    )
    yield compared(evidence, "Multiplication: coupling beats RoPE at 14 × 14", 22, (97.65, 0), "63M × 12.5M", product)
    for claim, changes, needed in _ABLATIONS:
        yield _ablation(evidence, claim, changes, needed)
    yield _theorem()


def _unless(group: Group, box: tuple[int, ...], far_corner: tuple[int, ...]) -> str:
    config = cast(ScratchpadSettings, group.entries[0].config())
    if (config.box, config.far_corner) == (box, far_corner):
        return ""
    return f"{' × '.join(map(str, config.far_corner))} from {' × '.join(map(str, config.box))}"


def _addition(*groups: Group) -> Trial:
    return Trial(groups, _unless(groups[0], (10, 10), (30, 30)), works=groups[0].median("box_corner") >= _MASTERED)


def _far_past_the_box(evidence: Evidence) -> Row:
    row = Row("Addition carries to 30 × 30 from 10 × 10", 21, "high", _COMPUTE)
    if (trial := largest(map(_addition, evidence.groups("coupling", _ADDITION)), evidence)) is None:
        return row
    far = trial.groups[0].median("far_corner")
    return judged(row, trial, f"{far:.1%}", far > 0.5)


def _ablation(evidence: Evidence, claim: str, changes: Settings, needed: bool) -> Row:
    row = Row(claim, 21, "heat maps", _COMPUTE)
    pairs = ((first, evidence.changed(first, changes)) for first in evidence.groups("coupling", _ADDITION))
    if (trial := largest((_addition(first, second) for first, second in pairs if second), evidence)) is None:
        return row
    first, second = trial.groups
    usual, without = 100 * first.median("far_corner"), 100 * second.median("far_corner")
    # If the method itself fails at the far corner, nothing can be lost there.
    can_tell = usual > LEVEL
    both_work = can_tell and trial.works and second.median("box_corner") >= _MASTERED
    clear = without > 50 if needed else all_ahead(first, second, "far_corner")
    holds = can_tell and (usual - without > LEVEL) == needed
    return judged(row, trial, f"{usual:.1f}% with, {without:.1f}% without", holds, reverse=both_work and clear)


def _theorem() -> Row:
    terms = [99_999] * 6
    holds = HandmadeAdder(max_operands=6, max_digits=5).scratchpad(terms) == write_addition(terms).response + "$"
    row = Row("One layer of 4 heads can add exactly", 23, "a proof", "none", "weights set by hand", "none")
    return row._replace(verdict="reproduced" if holds else "not at this scale")
