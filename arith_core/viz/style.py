"""One look for every figure: colours and marks, panels, and curves over seeds."""

import io
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter

from arith_core.training import Run

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, _PINK, _, _YELLOW, SKY = sns.color_palette("colorblind").as_hex()
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, BROWN, "#222222", _YELLOW, _PINK)
GREY = "#666666"
SAMPLER_COLOURS: dict[Any, str] = {"default": ORANGE, "uni": GREEN, "inv_sqrt": BLUE}

_MARKERS, _LINES = "os^DvPX*h", ("-", "--", ":", "-.")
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
    "axes.prop_cycle": cycler(color=PALETTE),
}


def look(index: int, label: Any = None) -> dict[str, Any]:
    """The colour, marker and line of a series, so that no two differ by colour alone. A sampler keeps its colour."""
    colour = SAMPLER_COLOURS.get(label, PALETTE[index % len(PALETTE)])
    return {"color": colour, "marker": _MARKERS[index % len(_MARKERS)], "linestyle": _LINES[index % len(_LINES)]}


def line_look(index: int, label: Any = None) -> dict[str, Any]:
    return {name: value for name, value in look(index, label).items() if name != "marker"}


def mark_look(index: int, label: Any = None) -> dict[str, Any]:
    return {name: value for name, value in look(index, label).items() if name != "linestyle"}


def use_style() -> None:
    """Give the figures that a notebook draws itself the look of the package's."""
    matplotlib.rcParams.update(_SETTINGS)


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The same look, without a change to matplotlib's global settings."""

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


def draw_curves(axes: Axes, runs: Sequence[Run], metric: str, label: str, **style: Any) -> None:
    """One line for each run, and one entry in the legend for all."""
    for index, run in enumerate(runs):
        steps, values = zip(*((point["step"], point[metric]) for point in run.history), strict=True)
        axes.plot(steps, values, label=None if index else label, linewidth=1.4, alpha=0.85, **style)
    axes.set_xlabel("training step")
    axes.autoscale(axis="x")  # an earlier call has fixed the limits
    axes.set_xlim(left=0)


def draw_band(
    axes: Axes,
    xs: Sequence[float],
    by_seed: Sequence[Sequence[float]],
    label: str,
    index: int,
    middle: Callable[..., Any] = np.median,
) -> None:
    """The seeds' middle as a line, and their range as a band. `index` picks the look."""
    values, own = np.array(by_seed), look(index)
    axes.plot(xs, middle(values, axis=0), label=label, markersize=4, **own)
    axes.fill_between(xs, values.min(axis=0), values.max(axis=0), color=own["color"], alpha=0.15, linewidth=0)


def as_percent(axes: Axes, label: str, full_range: bool = True) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel(label)
    if full_range:
        axes.set_ylim(-0.03, 1.03)


def seeds_note(runs: Sequence[Run]) -> str:
    return f"median of {len(runs)} seeds" if len(runs) > 1 else f"seed {runs[0].config.seed}"
