"""A trained decoder writes the scratchpad of a sum or a product that the reader types."""

import html
import itertools

import ipywidgets

from arith_core.coupling import Example, write_addition, write_product
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.scoring import decode
from arith_core.coupling.tokens import EOS, answer_of
from arith_core.viz._position_ids import read_product, read_sum
from arith_core.viz._widgets import live

_ROW_ENDS = "+=>"


def writing_widget(model: ScratchpadModel, problem: str) -> ipywidgets.VBox:
    """For a network of the paper's format. The first `problem` says whether it multiplies or adds."""
    multiplies = "*" in problem or "×" in problem

    def render(problem: str) -> str:
        example = write_product(*read_product(problem)) if multiplies else write_addition(read_sum(problem))
        (written,) = decode(model, [example])
        return _verdict_html(written, example) + _scratchpad_html(written, example)

    box = ipywidgets.Text(problem, description="problem", continuous_update=False, layout={"width": "50em"})
    return live(render, problem=box)


def _verdict_html(written: str, example: Example) -> str:
    answer, truth = answer_of(written), answer_of(example.response)
    if written == example.response + EOS:
        verdict = f"right, as are all {len(written):,} tokens"
    elif answer == truth:
        verdict = "right, but the scratchpad is <b>WRONG</b> where it is marked"
    else:
        verdict = f"<b>WRONG</b>: it is {truth}"
    return f"<p>= <b>{html.escape(answer)}</b> ({verdict})</p>"


def _scratchpad_html(written: str, example: Example) -> str:
    """A line for each number, with the tokens marked that differ from the true scratchpad's."""
    pieces = []
    for token, true_token in itertools.zip_longest(written, example.response + EOS, fillvalue=" "):
        text = html.escape(token)
        pieces.append(text if token == true_token else f"<mark>{text}</mark>")
        if true_token in _ROW_ENDS:
            pieces.append("\n")
    return f'<pre style="line-height: 1.25; max-height: 20em; overflow: auto">{"".join(pieces)}</pre>'
