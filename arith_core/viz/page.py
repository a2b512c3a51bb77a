"""Figures, tables and findings on a notebook's page. In a batch run they also go to its output folder."""

import html
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from arith_core import _ledger
from arith_core._files import atomic_path
from arith_core._locations import OUTPUT_VARIABLE, setting
from arith_core._settings import varying_settings
from arith_core.errors import UserError
from arith_core.training import Run
from arith_core.viz._style import to_png

_SOURCES = {"trained": "trained just now", "stored": "loaded from your store", "recorded": "loaded from the records"}


def show(figure: Figure, name: str) -> None:
    """Display the figure; a batch run also saves it as `name`.png."""
    if not re.fullmatch(r"[\w-]+", name):
        raise UserError(f"a figure's name may hold letters, digits, _ and -, unlike {name!r}")
    png = to_png(figure)
    display({"image/png": png, "text/plain": f"<Figure {name}>"}, raw=True)
    if (folder := setting(OUTPUT_VARIABLE)) is not None:
        with atomic_path(folder / f"{name}.png") as temporary:
            temporary.write_bytes(png)


def conclude(finding: str) -> None:
    """Print a result; `arith run` and `arith sweep` print it too."""
    print(finding)
    _ledger.note("finding", finding)


def run_table(runs: Sequence[Run], columns: Mapping[str, str] | None = None, style: str = ".1%") -> pd.DataFrame:
    """Where each run came from, what sets it apart, and what it cost. `columns` is as in `spread_table`."""
    settings = [run.config.model_dump() for run in runs]
    shown = dict.fromkeys(["corpus", *varying_settings(settings), "seed", "steps"])
    rows = [
        {name: values[name] for name in shown if name in values}
        | {heading: spread([run], metric, style) for metric, heading in (columns or {}).items()}
        | {
            "parameters": run.n_parameters,
            "CPU minutes": round(run.cpu_seconds / 60, 1),
            "source": _SOURCES[run.source],
        }
        for run, values in zip(runs, settings, strict=True)
    ]
    return pd.DataFrame(rows, index=[run.config.key for run in runs])


def provenance(runs: Iterable[Run]) -> None:
    """In a line, for more runs than a table should hold: where they came from, and what they cost."""
    distinct = {run.config: run for run in runs}.values()
    sources = ", ".join(f"{count} {_SOURCES[name]}" for name, count in Counter(run.source for run in distinct).items())
    print(f"Runs: {sources}; {sum(run.cpu_seconds for run in distinct) / 60:.1f} CPU minutes of training in all.")


def by_setting(runs: Iterable[Run], name: str) -> dict[Any, list[Run]]:
    """The runs, grouped by the value of one setting, in order of first appearance."""
    groups: dict[Any, list[Run]] = {}
    for run in runs:
        groups.setdefault(getattr(run.config, name), []).append(run)
    return groups


def median(runs: Iterable[Run], metric: str) -> float:
    return statistics.median(run.metrics[metric] for run in runs)


def spread(runs: Sequence[Run], metric: str, style: str = ".1%") -> str:
    """The median, with the lowest and highest in brackets if there is more than one run."""
    values = [run.metrics[metric] for run in runs]
    middle = format(median(runs, metric), style)
    return f"{middle} [{min(values):{style}}, {max(values):{style}}]" if len(values) > 1 else middle


def spread_table(groups: Mapping[Any, Sequence[Run]], columns: Mapping[str, str]) -> pd.DataFrame:
    """A row for each group of runs. `columns` maps metrics, which are shares, to headings."""
    rows = [{heading: spread(runs, metric) for metric, heading in columns.items()} for runs in groups.values()]
    return pd.DataFrame(rows, index=list(groups))


def cost(runs: Sequence[Run]) -> str:
    """Of one of these runs: parameters × training examples, and the median CPU time."""
    config, minutes = runs[0].config, statistics.median(run.cpu_seconds for run in runs) / 60
    counts = runs[0].n_parameters, config.steps * config.batch_size
    sizes = (f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1e3:.0f}K" for count in counts)
    return f"{' × '.join(sizes)}, {minutes:.1f} CPU min"


def text_table(rows: Sequence[Mapping[str, str]]) -> Markdown:
    """For cells that are Markdown phrases, which a data frame would cut short."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    cells = ([html.escape(cell, quote=False).replace("|", "\\|") for cell in line] for line in lines)
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in cells))
