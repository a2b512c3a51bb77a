"""Curves, drawn the same way for every study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from arith_core.training import Run
from arith_core.viz._style import look


def draw_curves(axes: Axes, runs: Sequence[Run], metric: str, label: str, **style: Any) -> None:
    """One line for each run, and one entry in the legend for all."""
    for index, run in enumerate(runs):
        steps, values = zip(*((point["step"], point[metric]) for point in run.history), strict=True)
        axes.plot(steps, values, label=None if index else label, linewidth=1.4, alpha=0.85, **style)
    axes.set_xlabel("training step")
    axes.autoscale(axis="x")  # an earlier call has fixed the limits
    axes.set_xlim(left=0)


def draw_band(axes: Axes, xs: Sequence[int], by_seed: Sequence[Sequence[float]], label: str, index: int) -> None:
    """The median as a line, and the seeds' range as a band. `index` picks the look."""
    values, own = np.array(by_seed), look(index)
    axes.plot(xs, np.median(values, axis=0), label=label, markersize=4, **own)
    axes.fill_between(xs, values.min(axis=0), values.max(axis=0), color=own["color"], alpha=0.15, linewidth=0)


def as_percent(axes: Axes, label: str, full_range: bool = True) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel(label)
    if full_range:
        axes.set_ylim(-0.03, 1.03)


def seeds_note(runs: Sequence[Run]) -> str:
    return f"median of {len(runs)} seeds" if len(runs) > 1 else f"seed {runs[0].config.seed}"
