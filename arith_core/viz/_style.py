"""One look for every figure, applied without changing matplotlib's global settings."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
import seaborn as sns
from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

BLUE, ORANGE, GREEN, RED, PURPLE, *_, SKY = sns.color_palette("colorblind").as_hex()
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY)
GREY = "#666666"
SAMPLER_COLOURS: dict[Any, str] = {"default": ORANGE, "uni": GREEN, "inv_sqrt": BLUE}

_MARKERS, _LINES = "os^DvP", ("-", "--", ":", "-.")
_SETTINGS: dict[Any, Any] = {
    **sns.axes_style("ticks"),
    "font.family": "DejaVu Sans",
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 11,
    "legend.frameon": False,
}


def look(index: int, label: Any = None) -> dict[str, Any]:
    """The colour, marker and line of a series, so that no two differ by colour alone. A sampler keeps its colour."""
    colour = SAMPLER_COLOURS.get(label, PALETTE[index % len(PALETTE)])
    return {"color": colour, "marker": _MARKERS[index % len(_MARKERS)], "linestyle": _LINES[index % len(_LINES)]}


def line_look(index: int, label: Any = None) -> dict[str, Any]:
    return {name: value for name, value in look(index, label).items() if name != "marker"}


def mark_look(index: int, label: Any = None) -> dict[str, Any]:
    return {name: value for name, value in look(index, label).items() if name != "linestyle"}


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(draw)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with matplotlib.rc_context(_SETTINGS):
            return draw(*arguments, **options)

    return wrapper


def panels(columns: int, width: float, height: float, rows: int = 1, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure that pyplot does not know of, and its axes in reading order. Sizes are inches for each panel."""
    figure = Figure(figsize=(columns * width, rows * height))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


@styled
def to_png(figure: Figure, dpi: int = 110) -> bytes:
    buffer = io.BytesIO()
    # On white, so that it stays legible in a dark theme.
    figure.savefig(buffer, format="png", dpi=dpi, facecolor="white", metadata={"Software": None})
    return buffer.getvalue()
