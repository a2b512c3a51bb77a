"""Rewrite the README's headline figures from the recorded runs: `make figures` does."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from arith_core.coupling import CouplingConfig
from arith_core.modular import ModularConfig
from arith_core.sequences import RankerConfig, SequencesConfig
from arith_core.training import Config
from tools.results import ROOT, Rows, learned, recorded, rewrite

PAGE = ROOT / "README.md"
_USUAL_SEEDS = 3


def _scores(config: Config, metric: str, **changes: Any) -> list[float]:
    return [run.metrics[metric] for run in recorded(config, **changes)]


def _figure(scores: Sequence[float], style: str = ".1%", bold: bool = False) -> str:
    """The median, and the number of seeds where it is not the usual one."""
    text = format(median(scores), style).replace("-", "−")
    seeds = "" if len(scores) == _USUAL_SEEDS else f" ({len(scores)} seed{'s' * (len(scores) > 1)})"
    return (f"**{text}**" if bold else text) + seeds


def _sparse_data() -> str:
    sparse, uniform = (_scores(ModularConfig.at("full", sampler=one), "tau_05") for one in ("inv_sqrt", "default"))
    return (
        f"A sum of 16 numbers mod 257 comes out within 0.5% in {_figure(sparse, bold=True)} of tests, if some terms "
        f"were zero in training. If none were, it does in {_figure(uniform)}, which is chance"
    )


def _position_coupling() -> str:
    scores = _scores(CouplingConfig.at("full_longer"), "far_corner")
    return (
        f"Trained on up to 10 numbers of 10 digits, it adds 30 numbers of 30 digits with no mistake in "
        f"{_figure(scores, bold=True)} of tests. The worst seed gets {min(scores):.1%}"
    )


def _intseqbert() -> str:
    full = SequencesConfig.at("full", **SequencesConfig.RECORDED_CORPUS)
    dual, vanilla = (_scores(full, "top_1", variant=one) for one in ("dual", "vanilla"))
    return (
        f"Reading a number as a size and its residues, it names the next term of {_figure(dual, bold=True)} of OEIS "
        f"sequences. Unlike in the paper, a plain vocabulary does as well, with {_figure(vanilla)}"
    )


def _past_the_papers() -> str:
    right = _figure([run.metrics["exact_100"] for run in learned("a_plus_b")], ".0%", bold=True)
    next_terms = _scores(RankerConfig.at(**SequencesConfig.RECORDED_CORPUS), "network_algebra")
    return (
        f"From plain sums of up to 8 digits, `arith learn` is right on {right} of those with 100. With exact algebra "
        f"beside its network, `arith next` names {_figure(next_terms, '.0%', bold=True)} of the OEIS's next terms"
    )


def findings() -> Rows:
    yield {"The lever": "Easier training data", "What a small network does": _sparse_data()}
    yield {"The lever": "Positions that follow the task", "What a small network does": _position_coupling()}
    yield {"The lever": "Another way to read a number", "What a small network does": _intseqbert()}
    yield {"The lever": "Past the papers", "What a small network does": _past_the_papers()}


if __name__ == "__main__":
    rewrite(PAGE, [findings])
