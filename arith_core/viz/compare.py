"""Figures that set groups of runs side by side. A large mark is a median, and a small one is a seed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from arith_core.training import Run
from arith_core.viz._curves import as_percent, draw_curves
from arith_core.viz._style import GREY, line_look, look, mark_look, panels, styled
from arith_core.viz.statistics import median

__all__ = [
    "ComputePanel",
    "accuracy_against",
    "accuracy_against_compute",
    "accuracy_rows",
    "bars",
    "curves",
    "samples_needed",
]

Groups = Mapping[Any, Sequence[Run]]


def _medians_and_seeds(axes: Axes, values: Mapping[float, Sequence[float]], label: Any, index: int) -> None:
    xs = sorted(values)
    axes.plot(xs, [np.median(values[x]) for x in xs], label=str(label), **look(index, label))
    for x in xs:
        axes.scatter([x] * len(values[x]), values[x], s=9, alpha=0.55, **mark_look(index, label))


@styled
def accuracy_against(
    groups: Groups, x: str | Callable[[Run], float], xlabel: str, title: str, *, chance: float
) -> Figure:
    """τ = 1% accuracy against a setting, or against any function of a run, with a line for each group."""
    figure, (axes,) = panels(1, 7.4, 3.5)
    ticks = set()
    for index, (label, runs) in enumerate(groups.items()):
        values: dict[float, list[float]] = {}
        for run in runs:
            values.setdefault(getattr(run.config, x) if isinstance(x, str) else x(run), []).append(run.metrics["tau_1"])
        _medians_and_seeds(axes, values, label, index)
        ticks |= set(values)
    axes.axhline(chance, color=GREY, linewidth=0.8, label="chance")
    axes.set(xlabel=xlabel, title=title)
    if isinstance(x, str):
        axes.set_xticks(sorted(ticks), [f"{tick:g}" for tick in sorted(ticks)])
    as_percent(axes, "answers within 1% of q")
    figure.legend(loc="outside right center")
    return figure


@styled
def accuracy_rows(
    rows: Mapping[str, Groups], metric: str, xlabel: str, title: str, *, chance: Mapping[str, float] | float
) -> Figure:
    """A row for each setting or task, with a mark for each of its groups."""
    figure, (axes,) = panels(1, 8.4, 1.2 + 0.42 * len(rows))
    labels = list(dict.fromkeys(label for groups in rows.values() for label in groups))
    for row, groups in enumerate(rows.values()):
        for place, (label, runs) in enumerate(groups.items()):
            height = row + 0.24 * (place - (len(groups) - 1) / 2)
            marks = mark_look(labels.index(label), label)
            values = [run.metrics[metric] for run in runs]
            axes.plot(values, [height] * len(values), markersize=3, linewidth=0.8, alpha=0.6, **marks)
            axes.plot(median(runs, metric), height, linestyle="", label=str(label), **marks)
    guesses = [chance[name] if isinstance(chance, Mapping) else chance for name in rows]
    axes.plot(guesses, range(len(rows)), "|", color="black", markersize=16, label="chance", zorder=1)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel=xlabel, title=title, xlim=(-0.03, 1.03), ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x", color=GREY, alpha=0.2)
    entries = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside right center")
    return figure


@styled
def curves(groups: Groups, metrics: Mapping[str, str], title: str) -> Figure:
    """A panel for each metric of the history, with a line for each run. `metrics` gives the axis labels."""
    figure, all_axes = panels(len(metrics), 4.9, 3.4)
    for axes, (metric, name) in zip(all_axes, metrics.items(), strict=True):
        for index, (label, runs) in enumerate(groups.items()):
            draw_curves(axes, runs, metric, str(label), **line_look(index, label))
        axes.set(ylabel=name, yscale="log" if metric in ("loss", "mse") else "linear")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(groups))
    figure.suptitle(title)
    return figure


@styled
def samples_needed(needed: Mapping[Any, Mapping[int, Sequence[float]]], budgets: Sequence[int], title: str) -> Figure:
    """For each group and N, the seeds' smallest sufficient budgets. Infinity is drawn on a line of its own."""
    figure, (axes,) = panels(1, 7.4, 3.8)
    never = 2.6 * max(budgets)
    for index, (label, by_size) in enumerate(needed.items()):
        # Side by side, since the budgets are few and marks would hide one another.
        shift, marks = 0.25 * (index - (len(needed) - 1) / 2), mark_look(index, label)
        medians = np.array([np.median(seeds) for seeds in by_size.values()])
        axes.plot(np.array(list(by_size)) + shift, np.minimum(medians, never), label=str(label), **marks)
        for size, seeds in by_size.items():
            xs = size + shift + 0.1 * (np.arange(len(seeds)) - (len(seeds) - 1) / 2)
            axes.scatter(xs, np.minimum(seeds, never), s=9, alpha=0.55, **marks)
    axes.axhspan(never / 1.45, never * 1.45, color=GREY, alpha=0.12, linewidth=0)
    axes.set(yscale="log", xlabel="terms N", ylabel="training examples", title=title)
    axes.set_ylim(min(budgets) / 1.45, never * 1.45)
    axes.set_yticks([*budgets, never], [*(f"{budget:,}" for budget in budgets), "never got there"])
    axes.set_xticks(sorted({size for by_size in needed.values() for size in by_size}))
    axes.minorticks_off()
    figure.legend(loc="outside right center")
    return figure


@styled
def bars(values: Mapping[Any, float], xlabel: str, ylabel: str, title: str, marked: Sequence[Any] = ()) -> Figure:
    """A bar for each value; the `marked` ones stand out."""
    figure, (axes,) = panels(1, 7.4, 3.2)
    axes.bar(list(values), list(values.values()), color=[look(int(key in marked))["color"] for key in values])
    axes.set(xlabel=xlabel, title=title)
    as_percent(axes, ylabel, full_range=False)
    return figure


class ComputePanel(NamedTuple):
    runs: Sequence[Run]
    metric: str
    papers: Mapping[str, tuple[float, float]]  # each of the paper's models: its compute, and its accuracy


@styled
def accuracy_against_compute(by_title: Mapping[str, ComputePanel]) -> Figure:
    figure, all_axes = panels(len(by_title), 5.0, 3.6)
    for axes, (title, panel) in zip(all_axes, by_title.items(), strict=True):
        values: dict[float, list[float]] = {}
        for run in panel.runs:
            compute = run.n_parameters * run.config.steps * run.config.batch_size
            values.setdefault(compute, []).append(run.metrics[panel.metric])
        _medians_and_seeds(axes, values, "ours", 0)
        axes.scatter(*zip(*panel.papers.values(), strict=True), label="the paper's", **mark_look(1))
        for name, point in panel.papers.items():
            axes.annotate(name, point, xytext=(3, -14), textcoords="offset points", ha="right", color=GREY)
        axes.set(xscale="log", xlabel="parameters × training examples", title=title)
        as_percent(axes, "")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
