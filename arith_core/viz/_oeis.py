"""What every figure and table of the sequences study says about its corpus."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from arith_core.training import Run
from arith_core.viz._style import GREY

_CREDIT = "Data: The OEIS Foundation Inc., oeis.org, CC BY-SA 4.0"
_NAMES = {None: None, "oeis": "real OEIS", "synthetic": "SYNTHETIC corpus"}


def corpus_of(run: Run) -> str | None:
    """None for a study without a corpus."""
    label = getattr(run.config, "corpus", None)
    return _NAMES.get(label, f"your corpus {str(label).replace('$', 'S')}")  # a figure reads $ as mathematics


def title_of(run: Run) -> str:
    """The corpus and the length of training, such as "real OEIS, 4,000 steps"."""
    return f"{corpus_of(run)}, {run.config.steps:,} steps{', recorded' if run.source == 'recorded' else ''}"


def credit(figure: Figure, runs: Sequence[Run] = ()) -> None:
    """With no runs, the figure is of the shipped network, which was trained on the OEIS."""
    corpora = dict.fromkeys(str(corpus_of(run)) for run in runs) or ["real OEIS"]
    note = "; ".join(f"real OEIS. {_CREDIT}" if corpus == "real OEIS" else corpus for corpus in corpora)
    figure.supxlabel(note, x=0.995, ha="right", size=7, color=GREY)
