"""Where a decoder's heads look while it writes a sum."""

from collections.abc import Sequence

import ipywidgets
import numpy as np
import torch
from matplotlib.figure import Figure

from arith_core.coupling import Example, write_addition
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.tokens import BOS, collate
from arith_core.errors import UserError
from arith_core.nn import Learned
from arith_core.viz._position_ids import read_sum
from arith_core.viz._style import RED, panels, styled
from arith_core.viz._widgets import live

_MOST_TOKENS, _MOST_LABELLED = 400, 64


@styled
def attention(model: ScratchpadModel, example: Example, names: Sequence[str] = (), only: int | None = None) -> Figure:
    """A panel for each head of each layer, or for the one numbered `only`, on the correct scratchpad."""
    if len(example.text) > _MOST_TOKENS:
        raise UserError(f"this problem takes more than the {_MOST_TOKENS} tokens that can be shown here")
    if isinstance(positions := model.body.positions, Learned):
        largest = [len(table.get_parameter("weight")) - 1 for table in positions.tables]
        if (needed := example.ids.max(axis=1)).tolist() != np.minimum(needed, largest).tolist():
            raise UserError(f"this problem needs position IDs up to {needed.tolist()}; the tables end at {largest}")
    batch, first, text = collate([example]), len(example.query), BOS + example.text
    with torch.no_grad():
        patterns = torch.cat(model.activations(batch.tokens, batch.ids, patterns=True).patterns, dim=1)[0, :, first:]
    shown = list(zip(_head_names(model, names), patterns.numpy(), strict=True))
    shown = shown if only is None else [shown[only]]
    columns = min(2, len(shown))
    figure, all_axes = panels(columns, 5.4 if columns > 1 else 8.4, 3.1 if columns > 1 else 4.6, -(-len(shown) // 2))
    for axes, (name, pattern) in zip(all_axes, shown, strict=False):
        image = axes.imshow(pattern, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.axvline(first - 0.5, color=RED, linewidth=0.8)
        axes.set(title=name, xlabel=f"token looked at ({BOS} is BOS)", ylabel="token that writes")
        if len(text) <= _MOST_LABELLED:
            axes.set_xticks(range(len(text)), text, family="monospace", size=8)
            axes.set_yticks(range(len(pattern)), text[first:], family="monospace", size=8)
            axes.tick_params(length=0)
    for axes in all_axes[len(shown) :]:
        axes.set_visible(False)
    figure.colorbar(image, ax=all_axes, label="attention", aspect=35)
    return figure


def _head_names(model: ScratchpadModel, names: Sequence[str]) -> Sequence[str]:
    arch = model.body.arch
    return names or [f"layer {i + 1}, head {j + 1}" for i in range(arch.n_layers) for j in range(arch.n_heads)]


def attention_widget(model: ScratchpadModel, problem: str = "57+48+96", names: Sequence[str] = ()) -> ipywidgets.VBox:
    heads = [(name, number) for number, name in enumerate(_head_names(model, names))]
    return live(
        lambda problem, head: attention(model, write_addition(read_sum(problem)), names, only=head),
        problem=ipywidgets.Text(problem, description="problem", continuous_update=False),
        head=ipywidgets.Dropdown(options=heads, description="head"),
    )
