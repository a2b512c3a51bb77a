"""Figures and widgets of the coupling study."""

import html
from collections.abc import Sequence
from typing import cast

import ipywidgets
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from arith_core.coupling import CouplingConfig, Example, parse_addition, write_addition
from arith_core.errors import UserError
from arith_core.training import Run
from arith_core.viz._curves import as_percent, draw_curves, seeds_note
from arith_core.viz._style import PALETTE, RED, panels, styled
from arith_core.viz._widgets import live
from arith_core.viz.page import by_setting

__all__ = ["accuracy_maps", "learning_curves", "position_ids", "position_widget"]

_NAMES = {"coupled": "position coupling", "nope": "NoPE", "rope": "RoPE", "fire": "FIRE"}
_LEVELS = ("level 1: significance", "level 2: operand")
_MOST_TOKENS_SHOWN = 5000
_LABELLED_CELLS = 200


def _shades(ids: Sequence[int]) -> list[str]:
    """Equal IDs get equal shades, all light enough to carry black text."""
    low, high = min(ids), max(ids)
    return [to_hex(colormaps["YlGnBu"](0.03 + 0.5 * (one - low) / max(1, high - low))) for one in ids]


@styled
def position_ids(example: Example) -> Figure:
    """The tokens, above their IDs at each level."""
    figure, (axes,) = panels(1, 2 + 0.28 * len(example.text), 1.45)
    for column, token in enumerate(example.text):
        axes.text(column, 0, token, ha="center", va="center", family="monospace", size=13, weight="bold")
    for row, level in enumerate(example.ids.tolist(), start=1):
        for column, (one, shade) in enumerate(zip(level, _shades(level), strict=True)):
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=shade, edgecolor="white"))
            axes.text(column, row, str(one), ha="center", va="center")
    border = len(example.query) - 0.5
    axes.axvline(border, color="black", linewidth=1)
    axes.set(xlim=(-0.5, len(example.text) - 0.5), ylim=(len(example.ids) + 0.5, -0.5))
    axes.set_xticks([border / 2, (border + len(example.text)) / 2], ["query", "response, each number reversed"])
    axes.set_yticks(range(1 + len(example.ids)), ["token", *_LEVELS])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def _position_html(problem: str, first_significance: int, first_operand: int) -> str:
    too_long = UserError(f"this problem takes more than the {_MOST_TOKENS_SHOWN:,} tokens that can be shown here")
    # Padding makes the text at least as long as the operand count times the longest operand.
    if (problem.count("+") + 1) * max(len(piece.strip()) for piece in problem.split("+")) > _MOST_TOKENS_SHOWN:
        raise too_long
    example = write_addition(parse_addition(problem)).shifted([first_significance - 1, first_operand - 1])
    if len(example.text) > _MOST_TOKENS_SHOWN:
        raise too_long
    levels = [list(zip(level, _shades(level), strict=True)) for level in example.ids.tolist()]
    columns = [
        '<div style="text-align: center; min-width: 1.8em; margin-bottom: 0.6em">'
        f"<b>{html.escape(token)}</b>"
        + "".join(f'<div style="background: {shade}; color: black; margin: 1px">{one}</div>' for one, shade in ids)
        + "</div>"
        for token, *ids in zip(example.text, *levels, strict=True)
    ]
    row = '<div style="display: flex; flex-wrap: wrap; font-family: monospace; line-height: 1.6">{}</div>'
    query, response = "".join(columns[: len(example.query)]), "".join(columns[len(example.query) :])
    return f"Query (rows: token, significance, operand){row.format(query)}Response{row.format(response)}"


def position_widget(problem: str = "57+48+96") -> ipywidgets.VBox:
    return live(
        _position_html,
        problem=ipywidgets.Text(problem, description="problem"),
        first_significance=ipywidgets.IntSlider(1, min=1, max=30, description="level 1 starts at"),
        first_operand=ipywidgets.IntSlider(1, min=1, max=30, description="level 2 starts at"),
    )


@styled
def accuracy_maps(runs: Sequence[Run]) -> Figure:
    """For each position scheme, the median over seeds in every cell, with the training box drawn in."""
    groups = by_setting(runs, "positions")
    figure, all_axes = panels(len(groups), 5.3 if len(groups) > 1 else 6.4, 3.9, sharey=True)
    for axes, (positions, group) in zip(all_axes, groups.items(), strict=True):
        config = cast(CouplingConfig, group[0].config)
        operands, digits = group[0].details["operands"], group[0].details["digits"]
        accuracy = np.median([run.details["accuracy"] for run in group], axis=0)
        mesh = axes.pcolormesh(digits, operands, accuracy, cmap="Blues", vmin=0, vmax=1)
        if accuracy.size <= _LABELLED_CELLS:
            for (row, column), value in np.ndenumerate(accuracy):
                colour = "white" if value > 0.55 else "black"
                axes.text(
                    digits[column], operands[row], f"{100 * value:.0f}", ha="center", va="center", size=7, color=colour
                )
            axes.set(xticks=digits, yticks=operands)
        outline = {"fill": False, "edgecolor": RED, "linewidth": 2.2, "clip_on": False, "zorder": 3}
        box = axes.add_patch(Rectangle((0.5, 1.5), config.max_digits, config.max_operands - 1, **outline))
        far_operands, far_digits = config.far_corner
        far = axes.add_patch(Rectangle((far_digits - 0.5, far_operands - 0.5), 1, 1, linestyle=(0, (1, 1)), **outline))
        axes.set(xlabel="digits in each operand", title=f"{_NAMES[positions]} ({seeds_note(group)})")
    all_axes[0].set_ylabel("operands")
    label = f"whole response right, of {config.cell_size} a cell"
    figure.colorbar(mesh, ax=all_axes, format=PercentFormatter(1), label=label)
    figure.legend([box, far], ["training box", "1.5 times both"], loc="outside lower center", ncols=2)
    return figure


@styled
def learning_curves(runs: Sequence[Run]) -> Figure:
    config = cast(CouplingConfig, runs[0].config)
    figure, (loss, inside, outside) = panels(3, 3.5, 3.2)
    for index, (positions, group) in enumerate(by_setting(runs, "positions").items()):
        for axes, metric in ((loss, "loss"), (inside, "box_corner"), (outside, "far_corner")):
            draw_curves(
                axes, group, metric, _NAMES[positions], color=PALETTE[index], linestyle="-" if index == 0 else "--"
            )
    loss.set(yscale="log", ylabel="cross-entropy for each token", title="training loss")
    loss.legend()
    inside.set_title(f"the box's corner, {config.max_operands} × {config.max_digits}")
    outside.set_title("1.5 times both, {} × {}".format(*config.far_corner))
    for axes in (inside, outside):
        as_percent(axes, "whole response right (validation)")
    return figure
