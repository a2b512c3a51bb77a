"""Figures and the widget for exact answers by vernier decoding."""

import html
from collections.abc import Mapping, Sequence

import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from arith_core.modular import calculate
from arith_core.modular.exact.vernier import Pass
from arith_core.modular.scoring import circle_distance
from arith_core.viz._curves import as_percent
from arith_core.viz._style import BLUE, GREY, ORANGE, PALETTE, panels, styled
from arith_core.viz._widgets import live

__all__ = ["accuracy_by_base", "calculator_widget", "error_by_pass"]


@styled
def error_by_pass(passes: Sequence[Pass], truth: Sequence[int], q: int) -> Figure:
    """How far the estimates are from the true sums after each pass."""
    answers = np.array([one.answers for one in passes], dtype=object)
    errors = circle_distance(answers, np.array(truth, dtype=object), q).astype(float)
    numbers = range(1, len(passes) + 1)
    figure, (distance, exact) = panels(2, 4.9, 3.4)
    distance.plot(numbers, np.quantile(errors, 0.99, axis=1), "s--", color=ORANGE, label="99th percentile")
    distance.plot(numbers, np.median(errors, axis=1), "o-", color=BLUE, label="median")
    distance.set_yscale("symlog", linthresh=1, linscale=0.5)
    distance.set(ylabel="distance from the true sum", ylim=(-0.5, None))
    distance.legend()
    exact.plot(numbers, (errors == 0).mean(axis=1), "o-", color=BLUE)
    as_percent(exact, "exact answers")
    for axes in (distance, exact):
        axes.set(xlabel="passes", xticks=numbers[:: 1 + len(numbers) // 12])
    figure.suptitle(f"{len(truth):,} uniform sums mod {q}")
    return figure


@styled
def accuracy_by_base(accuracy: Mapping[str, Mapping[int, float]], title: str) -> Figure:
    """A line for each decoder, from the share of exact answers at each base."""
    figure, (axes,) = panels(1, 6.4, 3.4)
    for index, (label, shares) in enumerate(accuracy.items()):
        style = {"color": PALETTE[index], "marker": "os^"[index], "linestyle": ("-", "--", ":")[index]}
        axes.plot(list(shares), list(shares.values()), label=label, **style)
    bases = sorted({base for shares in accuracy.values() for base in shares})
    axes.set_xscale("log", base=2)
    axes.set_xticks(bases, map(str, bases))
    axes.grid(axis="y", color=GREY, alpha=0.2)
    axes.set(xlabel="base: the factor between one pass and the next", title=title)
    as_percent(axes, "exact answers")
    axes.legend(loc="lower left")
    return figure


def _answer_html(expression: str) -> str:
    result = calculate(expression)
    verdict = "right" if result.correct else "<b>WRONG</b>"
    return f"<p>= <b>{result.answer}</b> ({verdict})<br>Method: {html.escape(result.method)}.</p>"


def calculator_widget(expression: str = "5+9+200 mod 257") -> ipywidgets.VBox:
    box = ipywidgets.Text(expression, description="expression", continuous_update=False, layout={"width": "40em"})
    return live(_answer_html, expression=box)
