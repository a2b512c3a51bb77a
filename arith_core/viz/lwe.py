"""The figure of secret recovery."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arith_core.training import Run
from arith_core.viz._style import BLUE, GREY, ORANGE, panels, styled

__all__ = ["sensitivities"]


@styled
def sensitivities(runs: Mapping[str, Run]) -> Figure:
    """How far each coordinate moves the output, with the true secret and the guess marked."""
    figure, all_axes = panels(len(runs), 4.9 if len(runs) > 1 else 7, 3.2)
    for axes, (label, run) in zip(all_axes, runs.items(), strict=True):
        moves, secret, guess = (np.array(run.details[name]) for name in ("sensitivities", "secret", "guess"))
        axes.bar(range(len(moves)), moves, color=GREY, alpha=0.45, label="a 0 of the secret")
        axes.bar(secret, moves[secret], color=BLUE, label="a 1 of the secret")
        axes.plot(guess, moves[guess] + 0.06 * moves.max(), "v", color=ORANGE, label="guessed")
        verdict = "accepted" if run.metrics["accepted"] else "rejected"
        axes.set_title(f"{label}, seed {run.config.seed}\nresidual {run.metrics['residual']:.2f} q: {verdict}")
        axes.set(xlabel="coordinate", ylabel="move of the output")
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
