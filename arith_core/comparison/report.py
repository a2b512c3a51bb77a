"""A comparison as files that a paper can use. Whatever a user has named stays text in each of them."""

import io
import re
import textwrap
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pylatexenc.latexencode import unicode_to_latex

from arith_core import __version__, evidence
from arith_core.batch.summary import write_csv
from arith_core.comparison.results import Results
from arith_core.files import atomic_path, write_text
from arith_core.viz.style import GREY, as_percent, draw_band, panels, styled, to_png
from arith_guess.text import listed

_REFERENCES = Path(__file__).with_name("references.bib")
_DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{graphicx}
\begin{document}
\input{method}
\input{table}
\begin{figure}[h]
\centering
\includegraphics[width=\linewidth]{figure}
\caption{Each line is the mean over the seeds, and its band runs from the lowest seed to the highest.}
\end{figure}
\bibliographystyle{plain}
\bibliography{references}
\end{document}
"""
_WITHOUT_A_COMMAND = (
    "# A part of this comparison was defined in a notebook. Move it to a module, to name it in a command."
)


@styled
def draw(comparison: Results) -> Figure:
    """Each method's mean, with a band from its lowest seed to its highest."""
    track = comparison.track
    figure, (axes,) = panels(1, 7.6, 3.6)
    for index, result in enumerate(comparison):
        curves = [track.curve(run) for run in result.runs]
        label = result.method + " †" * (result.mastered is False)
        draw_band(axes, curves[0].xs, [curve.shares for curve in curves], label, index, middle=np.mean)
    if (trained_to := curves[0].trained_to) is not None:
        axes.axvspan(0, trained_to, color=GREY, alpha=0.12, linewidth=0, label="training range")
    x_label, y_label = track.axis_labels(result.runs[0].config)
    axes.set(xlabel=x_label, xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    as_percent(axes, y_label)
    note = "† training range\nnot mastered" if any(result.mastered is False for result in comparison) else None
    # Left to find them itself, the legend would skip a name that begins with an underscore.
    handles = [*axes.lines, *axes.patches]
    labels = [str(handle.get_label()) for handle in handles]
    legend = figure.legend(handles, labels, loc="outside right center", title=note, alignment="left")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _latex(text: object) -> str:
    plain = str(text).replace("−", "-")
    # In braces, since a [ or a * would belong to the \\ before it.
    return "{" + str(unicode_to_latex(plain, unknown_char_policy="unihex", unknown_char_warning=False)) + "}"


def latex_table(comparison: Results) -> str:
    """It needs no package."""
    table = comparison.table()
    rows = [["method", *table.columns], *table.itertuples()]
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in rows)
    caption = f"{comparison.track.name}: mean accuracy in %, with its 95% interval over the seeds."
    tabular = [rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}l}}", r"\hline", head, r"\hline", *body, r"\hline"]
    lines = [r"\begin{table}[h]", r"\centering", rf"\caption{_latex(caption)}", *tabular, r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}", ""])


def method_in_words(comparison: Results) -> str:
    runs = [run for result in comparison for run in result.runs]
    config, arch = runs[0].config, runs[0].config.architecture()
    least, most = min(run.n_parameters for run in runs), max(run.n_parameters for run in runs)
    sizes = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    sentences = [
        comparison.track.in_words(runs[0]),
        f"Every method trains a transformer of depth {arch.n_layers} and width {arch.d_model}, with {arch.n_heads} "
        f"heads ({sizes} parameters), for {config.steps:,} steps of {config.batch_size} examples, with the optimizer "
        f"{config.optimizer} and a weight decay of {config.weight_decay:g}.",
    ]
    if tried := sorted({rate for result in comparison for rate in result.trials}):
        sentences.append(
            "Each method's learning rate was chosen by its accuracy on validation problems inside the training "
            "range, then by its last training loss, and in a tie by the scale's own rate. That took a seed of its own, "
            "and a grid that widened if the best lay at its edge. "
            f"The rates tried ran from {tried[0]:g} to {tried[-1]:g}."
        )
    else:
        sentences.append(f"The learning rate was fixed at {config.lr:g}, and not tuned.")
    if at_edge := [result.method for result in comparison if result.lr_at_edge]:
        sentences.append(f"The best rate of {listed(at_edge)} still lies at the edge.")
    seeds = listed([str(run.config.seed) for run in comparison.best.runs])
    sentences.append(
        f"The scores are those of the seeds {seeds}. An interval is Student's, at {evidence.CONFIDENCE:.0%}, and "
        "cut off at 0 and 100%. A method is behind the best if Welch's interval for their difference excludes zero; "
        "there is no correction for the number of methods."
    )
    notes = [*(result.entry.note for result in comparison), *(f"Note: {note}." for run in runs for note in run.notes)]
    return " ".join([*sentences, *filter(None, dict.fromkeys(notes)), f"The software is arith-core {__version__}."])


def _sources(comparison: Results) -> dict[str, str]:
    """What is cited, with its key."""
    sources = {"the task": comparison.track.source} | {result.method: result.entry.source for result in comparison}
    return {name: key for name, key in sources.items() if key}


def _bibtex(keys: set[str]) -> str:
    entries = _REFERENCES.read_text(encoding="utf-8").strip().split("\n\n")
    return "".join(f"{entry}\n\n" for entry in entries if re.split("[{,]", entry)[1] in keys)


def write(comparison: Results, folder: Path) -> list[Path]:
    sources, method = _sources(comparison), method_in_words(comparison)
    cited = "; ".join(rf"{_latex(name)}~\cite{{{key}}}" for name, key in sources.items())
    texts = {
        "table.tex": latex_table(comparison),
        "method.txt": "\n\n".join(textwrap.fill(part, 100) for part in (method, comparison.in_words())) + "\n",
        "method.tex": f"{_latex(method)}\n" + f"Sources: {cited}.\n" * bool(cited),
        "references.bib": _bibtex(set(sources.values())),
        "report.tex": _DOCUMENT if cited else re.sub(r"\\bibliography.*\n", "", _DOCUMENT),
        "command.sh": f"{comparison.command or _WITHOUT_A_COMMAND}\n",
    }
    for name, text in texts.items():
        write_text(folder / name, text)

    rows = pd.DataFrame(comparison.rows()).drop(columns="scores")
    write_csv(rows.assign(runs=rows["runs"].map(" ".join)), folder / "results.csv")
    points = [
        {"method": result.method, "seed": run.config.seed, "x": x, "accuracy": share}
        for result in comparison
        for run in result.runs
        for x, share in zip(*comparison.track.curve(run)[:2], strict=True)
    ]
    write_csv(pd.DataFrame(points), folder / "curves.csv")

    figure, pdf = draw(comparison), io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    for name, content in {"figure.pdf": pdf.getvalue(), "figure.png": to_png(figure, dpi=200)}.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_bytes(content)
    return [folder / name for name in (*texts, "results.csv", "curves.csv", "figure.pdf", "figure.png")]


class Comparison(Results):
    """The results, with their figure and their report."""

    def figure(self) -> Figure:
        return draw(self)

    def write_report(self, folder: str | Path) -> list[Path]:
        """A LaTeX table, a CSV, the figure, the method in words, the BibTeX and the command."""
        return write(self, Path(folder))
