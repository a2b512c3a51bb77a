"""What every figure of the sequences study says about its corpus."""

from collections.abc import Sequence
from typing import cast

from matplotlib.figure import Figure

from arith_core.sequences.oeis.config import CorpusConfig
from arith_core.training import Run
from arith_core.viz._style import GREY

_CREDIT = "Data: The OEIS Foundation Inc., oeis.org, CC BY-SA 4.0"


def title_of(run: Run) -> str:
    """The corpus and the length of training, such as "real OEIS, 4,000 steps"."""
    config = cast(CorpusConfig, run.config)
    corpus = "real OEIS" if config.corpus == "oeis" else "SYNTHETIC corpus"
    return f"{corpus}, {config.steps:,} steps{', recorded' if run.source == 'recorded' else ''}"


def credit(figure: Figure, runs: Sequence[Run] = ()) -> None:
    """With no runs, the figure is of the shipped network, which was trained on the OEIS."""
    real = {cast(CorpusConfig, run.config).corpus == "oeis" for run in runs} or {True}
    figure.supxlabel(_CREDIT if True in real else "SYNTHETIC corpus", x=0.995, ha="right", size=7, color=GREY)
