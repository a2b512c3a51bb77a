"""The claims of IntSeqBERT's paper. Only runs on the OEIS count, without our extensions."""

from collections.abc import Iterator

from arith_core.claims.evidence import Evidence, Group, Settings
from arith_core.claims.verdicts import (
    SHARE_OF_THE_PAPER,
    Comparison,
    Row,
    Trial,
    compared,
    judged,
    judged_pair,
    largest,
)

_SMALL, _LARGE = "6.4M × 200 epochs", "91.5M × 200 epochs"
_METHOD: Settings = {"corpus": "oeis", "variant": "dual", "input_moduli": "all", "max_modulus": 101}
_METHOD = {**_METHOD, "modulus_set": None, "mask_rate": 0.15, "next_share": 0.0}
_METHOD = {**_METHOD, **dict.fromkeys(("relative", "trained_sigma", "differences", "pointers"), False)}
_SHAPE = ("n_layers", "n_heads", "d_model", "d_mlp")
_PAPERS_R, _LEAST_R = -0.85, -0.3


def rows(evidence: Evidence) -> Iterator[Row]:
    for claim, theirs, compute, baseline, metric in [
        ("Residues as inputs raise MMA", (40.4, 26.0), _SMALL, "magnitude", "mma"),
        ("Two streams beat tokens on sizes", (94.7, 85.7), _SMALL, "vanilla", "magnitude"),
        ("Two streams beat tokens on MMA", (40.4, 36.2), _SMALL, "vanilla", "mma"),
        ("Two streams beat tokens 7.4-fold on the next term", (19.09, 2.59), _LARGE, "vanilla", "top_1"),
    ]:
        comparison = Comparison("sequences", _METHOD, {"variant": baseline}, metric, lambda _: "")
        yield compared(evidence, claim, 30, theirs, compute, comparison)
    yield _scaling(evidence)
    yield _totient(evidence)


def _scaling(evidence: Evidence) -> Row:
    """The largest network against the smallest that was trained alike."""
    row, groups = Row("A larger model has a higher MMA", 30, "50.4 v. 40.4%", _LARGE), _published(evidence)
    trials = []
    for large in groups:
        alike = (evidence.changed(large, {name: other[name] for name in _SHAPE}) for other in groups)
        smaller = [group for group in alike if group and group.n_parameters < large.n_parameters]
        if smaller:
            trials.append(Trial((large, min(smaller, key=lambda group: group.n_parameters)), ""))
    trial = largest(trials, evidence)
    return row if trial is None else judged_pair(row, trial, "mma", (50.4, 40.4))


def _totient(evidence: Evidence) -> Row:
    row = Row("What is learned mod m falls with φ(m)/m", 31, "r = −0.85", _LARGE)
    if (trial := largest((Trial([group], "") for group in _published(evidence)), evidence)) is None:
        return row
    r = trial.groups[0].median("r_totient")
    return judged(row, trial, f"r = {r:.2f}".replace("-", "−"), r < _LEAST_R, r < SHARE_OF_THE_PAPER * _PAPERS_R)


def _published(evidence: Evidence) -> list[Group]:
    return evidence.groups("sequences", _METHOD)
