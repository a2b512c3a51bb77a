"""Figures and the widget of the next-term predictor."""

import base64
import html
from collections.abc import Mapping, Sequence
from pathlib import Path

import ipywidgets
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from arith_core._integers import digits_of
from arith_core.sequences import Candidate, encode_terms, next_terms
from arith_core.sequences.predictor.listing import percent
from arith_core.sequences.predictor.reading.formats import parse_one
from arith_core.training import Run
from arith_core.viz._curves import as_percent
from arith_core.viz._oeis import credit
from arith_core.viz._style import BLUE, GREY, ORANGE, PALETTE, panels, styled, to_png
from arith_core.viz._widgets import live

__all__ = ["by_bucket", "continuation", "predictor_widget", "reliability"]
_MOST_PLOTTED, _LINEAR_UP_TO = 200, 10_000


@styled
def by_bucket(run: Run, sources: Mapping[str, str]) -> Figure:
    """Top-1 by the size of the true term. `sources` maps the ranker's metrics to labels."""
    figure, (axes,) = panels(1, 8.5, 3.7)
    for index, (source, label) in enumerate(sources.items()):
        buckets = run.details["last"][source]["by_bucket"]
        places = np.arange(len(buckets)) + 0.8 * ((index + 0.5) / len(sources) - 0.5)
        shares = [right / max(count, 1) for count, right in buckets.values()]
        axes.bar(places, shares, 0.8 / len(sources), color=PALETTE[index % len(PALETTE)], label=label)
    axes.set_xticks(range(len(buckets)), [f"{name}\n({count:,})" for name, (count, _) in buckets.items()])
    axes.set_xlabel("size of the true term (sequences)")
    as_percent(axes, "first answer right", full_range=False)
    axes.legend()
    credit(figure, [run])
    return figure


@styled
def reliability(run: Run, kinds: Mapping[str, str], source: str = "network_algebra") -> Figure:
    """How often the first answer is right, against its confidence, with one standard error."""
    figure, (axes,) = panels(1, 5.6, 4.4)
    for index, (kind, label) in enumerate(kinds.items()):
        confidence, count, right = np.array(run.details[kind][source]["by_confidence"]).T
        errors = np.sqrt((right + 1) * (count - right + 1) / (count + 2) ** 3)
        look = {"color": PALETTE[index % len(PALETTE)], "fmt": "os^"[index % 3], "markersize": 4, "linewidth": 0.8}
        axes.errorbar(confidence, right / count, errors, label=label, **look)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, label="calibrated")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("confidence of the first answer")
    as_percent(axes, "first answer right")
    axes.legend()
    credit(figure, [run])
    return figure


@styled
def continuation(terms: Sequence[int | None], best: Candidate) -> Figure:
    """The terms, with a candidate in the gap or after them, and the terms that it would lead to."""
    asked = list(terms) if None in terms else [*terms, None]
    values = [best.value if term is None else term for term in asked] + list(best.then)
    guessed = np.array([term is None for term in asked] + [True] * len(best.then))[-_MOST_PLOTTED:]
    places, values = np.arange(1, len(values) + 1)[-_MOST_PLOTTED:], values[-_MOST_PLOTTED:]
    size, sign, *_ = encode_terms(values, [2])
    linear = max(map(abs, values)) <= _LINEAR_UP_TO
    heights = np.array(values) if linear else np.where(sign == 1, -size, size)
    figure, (axes,) = panels(1, 7, 2.6)
    axes.plot(places, heights, color=GREY, linewidth=0.6)
    axes.plot(places[~guessed], heights[~guessed], "o", color=BLUE, markersize=4, label="given")
    axes.plot(places[guessed], heights[guessed], "D", color=ORANGE, markersize=5, label="predicted")
    axes.set(xlabel="term", ylabel="value" if linear else "± (1 + log₁₀|value|)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center")
    return figure


def _table(candidates: Sequence[Candidate]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        style = "text-align: left; padding: 0 0.8em; overflow-wrap: anywhere"
        return "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    rows = [row("td", [digits_of(one.value), percent(one.confidence), one.source, one.reason]) for one in candidates]
    return f"<table>{row('th', ['term', 'confidence', 'source', 'reason'])}{''.join(rows)}</table>"


def predictor_widget(terms: str = "1 1 2 5 14 42 132 429", oeis: str | Path | None = None) -> ipywidgets.VBox:
    def render(text: str, ahead: int) -> str:
        typed, candidates = parse_one(text).terms, next_terms(text, ahead=ahead, oeis=oeis)
        png = base64.b64encode(to_png(continuation(typed, candidates[0]), dpi=90)).decode()
        then = f"<p>Then: {', '.join(map(digits_of, candidates[0].then))}</p>" if candidates[0].then else ""
        image = f'<img alt="the sequence" style="max-width: 100%" src="data:image/png;base64,{png}">'
        return _table(candidates) + then + image

    return live(
        render,
        text=ipywidgets.Text(terms, description="terms", continuous_update=False, layout={"width": "36em"}),
        ahead=ipywidgets.IntSlider(3, min=1, max=10, description="terms ahead", continuous_update=False),
    )
