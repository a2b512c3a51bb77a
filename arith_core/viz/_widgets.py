"""The shell around every widget: controls above, and below them a figure, some HTML or the mistake."""

import html
import re
from collections.abc import Callable
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from arith_core._integers import parse_int
from arith_core.errors import UserError
from arith_core.viz._style import to_png


def live(render: Callable[..., Figure | str], **controls: Any) -> ipywidgets.VBox:
    """Call `render` with the controls' values whenever one changes. A string that it returns is HTML."""
    text, image = (
        ipywidgets.HTML(),
        ipywidgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"}),
    )

    def update(_change: object = None) -> None:
        try:
            result = render(**{name: control.value for name, control in controls.items()})
        except UserError as error:
            result = f'<p role="alert" style="color: var(--jp-error-color1, #c00)">{html.escape(str(error))}</p>'
        text.value = result if isinstance(result, str) else ""
        image.value = b"" if isinstance(result, str) else to_png(result, dpi=90)
        image.layout.display = "none" if isinstance(result, str) else None

    for control in controls.values():
        control.style.description_width = "initial"
        control.observe(update, names="value")
    update()
    return ipywidgets.VBox([ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"}), text, image])


def whole_number(text: str, name: str) -> int:
    """For a `Text` box, since `IntText` rounds values above 2^53."""
    if not re.fullmatch("-?[0-9]+", text.strip()):
        raise UserError(f"{name} must be a whole number, not {text!r:.40}")
    return parse_int(text.strip())
