"""The `arith` command. Each subcommand imports what it needs, so that `--help` does not wait for torch."""

import atexit
import dataclasses
import gc
import importlib
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

import click

from arith_core import __version__, _ledger, _locations
from arith_core._files import write_text
from arith_core._integers import digits_of
from arith_core.errors import RunError, UserError, unknown_name

_LONGEST_SHOWN, _LONGEST_INPUT = 2000, 2_000_000
_FOLDER = click.Path(file_okay=False, path_type=Path)
_parameter_option = click.option(
    "-p",
    "--parameter",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="A notebook parameter, such as -p scale quick or -p seeds '[0, 1]'.",
)


def _values(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    from arith_core.batch.values import parse_value

    values: dict[str, Any] = {}
    for name, text in pairs:
        if name in values:
            raise UserError(f"{name} is given twice")
        values[name] = parse_value(text)
    return values


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def arith() -> None:
    """Experiments on how transformers learn arithmetic."""


@arith.command()
@click.argument("notebook")
@_parameter_option
@click.option("--out", type=_FOLDER, help="Folder for the results. Default: papermill_runs/output/NOTEBOOK.")
@click.option("--timeout", type=click.IntRange(min=1), help="Seconds allowed for each cell. Default: no limit.")
def run(notebook: str, pairs: tuple[tuple[str, str], ...], out: Path | None, timeout: int | None) -> None:
    """Execute a notebook, with its parameters checked first.

    NOTEBOOK is a path, or the name or number of one of the project's notebooks.
    """
    from arith_core.batch.notebook import run_notebook
    from arith_core.batch.parameters import find_notebook

    path = find_notebook(notebook)
    out = out or _locations.output_dir() / path.stem
    run_notebook(path, _values(pairs), out, timeout, log=sys.stderr)
    for finding in _ledger.read(out, "finding"):
        click.echo(finding)
    click.echo(f"The executed notebook and its figures are in {out}")


@arith.command()
@click.argument("file", type=click.Path(path_type=Path))
@_parameter_option
@click.option("--jobs", type=click.IntRange(min=1), help="Points at a time, on one thread each. Default: the cores.")
@click.option("--out", type=_FOLDER, help="Folder for the results. Default: papermill_runs/output/FILE.")
@click.option("--restart", is_flag=True, help="Also run the points that finished earlier.")
@click.option("--record", is_flag=True, help="Copy the sweep's runs into papermill_runs/recorded.")
@click.option("--dry-run", is_flag=True, help="List the jobs and their estimated cost, and run nothing.")
@click.option("--slurm", is_flag=True, help="Submit the points as a Slurm array, and wait for it.")
@click.option("--partition", help="With --slurm. Default: the cluster's.")
@click.option("--gpus", type=click.IntRange(0, 1), help="With --slurm: 1 for a GPU in each job (the default), or 0.")
@click.option(
    "--time", "minutes", type=click.IntRange(min=1), help="With --slurm: minutes for each job. Default: 1440."
)
def sweep(
    file: Path,
    pairs: tuple[tuple[str, str], ...],
    jobs: int | None,
    out: Path | None,
    restart: bool,
    record: bool,
    dry_run: bool,
    slurm: bool,
    partition: str | None,
    gpus: int | None,
    minutes: int | None,
) -> None:
    """Run a grid of notebooks or training runs, going on where it last stopped."""
    if not slurm and (partition, gpus, minutes) != (None, None, None):
        raise UserError("--partition, --gpus and --time go with --slurm")
    if record and _locations.own_project() is None:
        raise UserError("--record needs a papermill_runs/recorded here or above; `arith copy FOLDER` makes one")

    from arith_core.batch.slurm import Allocation, require_slurm, run_on_slurm
    from arith_core.batch.summary import format_summary, record_runs, summarise, write_summary
    from arith_core.batch.sweep import default_jobs, forget_finished, run_sweep
    from arith_core.batch.sweep_file import read_sweep

    if slurm and not dry_run:
        require_slurm()
    points = read_sweep(file, _values(pairs))
    out = out or _locations.output_dir() / file.stem
    if dry_run:
        from arith_core.batch import cost

        for line in cost.dry_run(points, out):
            click.echo(line)
        return
    if restart:
        forget_finished(points, out)
    if slurm:
        outcomes = run_on_slurm(points, out, Allocation(partition, 1 if gpus is None else gpus, minutes or 1440, jobs))
    else:
        outcomes = run_sweep(points, out, jobs or default_jobs())
    summary = summarise(outcomes)
    write_summary(summary, out / "summary.csv")
    click.echo(f"\n{format_summary(summary)}\n")
    for outcome in outcomes:
        if findings := _ledger.read(outcome.folder, "finding"):
            click.echo("\n  ".join([outcome.point.label, *findings]) + "\n")
    click.echo(f"The executed notebooks, their figures and summary.csv are in {out}")
    if record:
        click.echo(f"Recorded {len(record_runs(outcomes))} runs in {_locations.recorded_dir()}")
    if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
        kind = UserError if all(outcome.exit_status == 2 for outcome in failed) else RunError
        raise kind(f"{len(failed)} of {len(outcomes)} points failed; the first: {failed[0].cause}")


@arith.command()
@click.argument("preset")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--out", type=_FOLDER, help="Folder to store the run in. Default: your run store.")
@click.option("--fresh", is_flag=True, help="Train even if the run is already stored or recorded.")
@click.option("--device", default="auto", help="cpu, cuda, cuda:N or mps. Default: the best available.")
@click.option("--accumulate", type=click.IntRange(min=1), default=1, help="Take each batch in this many pieces.")
@click.option("--compile", is_flag=True, help="Use torch.compile.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def train(preset: str, settings: tuple[str, ...], out: Path | None, device: str, as_json: bool, **options: Any) -> None:
    """Train one run, or load it if it exists.

    PRESET is modular, lwe, strings, coupling, parity, multiplication, relative, sequences or ranker. A KEY is any of
    its settings, or `scale`: smoke, quick, laptop (the default) or paper.

    \b
    Examples: arith train modular n_terms=16 q=3329 sampler=uni
              torchrun --nproc-per-node 4 -m arith_core train coupling scale=paper precision=bf16
    """
    if bare := [setting for setting in settings if "=" not in setting[1:]]:
        raise UserError(f"expected KEY=VALUE, such as steps=4000, but got {bare[0]!r}")
    values = _values(setting.partition("=")[::2] for setting in settings)

    from arith_core.batch.presets import preset_config

    config = preset_config(preset, values)

    from arith_core.training import Store, get_run
    from arith_core.training.ranks import Ranks, joined_ranks

    store = Store(out)
    with joined_ranks(device) as own_device:
        result = get_run(config, store=store, device=own_device, **options)
        if not Ranks.current().leads:
            return
    path = store.path(config)
    if result.source == "recorded":
        original = store.recorded / path.name
        if out is None:
            path = original
        else:
            write_text(path, original.read_text(encoding="utf-8"))
    if result.source != "trained":
        click.echo(f"Loaded the {result.source} run; add --fresh to train it again.", err=True)
    about = {"run": config.key, "path": str(path), "source": result.source}
    about |= config.model_dump(include={"corpus"})
    if as_json:
        click.echo(json.dumps(about | {"metrics": result.metrics}))
    else:
        for name, value in (about | {name: f"{value:.4f}" for name, value in result.metrics.items()}).items():
            click.echo(f"{name:11} {value}")


@arith.command(context_settings={"ignore_unknown_options": True})  # an expression may start with a minus
@click.argument("words", nargs=-1, required=True, metavar="EXPRESSION")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def calc(words: tuple[str, ...], as_json: bool) -> None:
    """Have a shipped transformer work out an expression.

    \b
    Examples: arith calc "57+48+96"
              arith calc "37*925"
              arith calc "5+9+200 mod 257"
              arith calc "5*9*200 mod 257"

    A lone - reads the expression from standard input, for one that is too long for a command line.
    """
    if options := [word for word in words if word.startswith("--")]:
        raise unknown_name("option", options[0], ["--json"])
    expression = _read_input() if words == ("-",) else " ".join(words)
    study = importlib.import_module("arith_core.modular" if "mod" in expression.lower() else "arith_core.coupling")
    result = study.calculate(expression)
    fields = dataclasses.asdict(result) | {"answer": digits_of(result.answer)}
    if as_json:
        click.echo(json.dumps(fields))
        return
    click.echo(f"{fields['answer']}\n{'Right' if result.correct else 'WRONG'}. Method: {result.method}.")
    if scratchpad := fields.get("scratchpad"):
        long = f"{len(scratchpad):,} tokens; --json prints them"
        click.echo(f"Scratchpad, each number reversed: {scratchpad if len(scratchpad) <= _LONGEST_SHOWN else long}")


def _read_input() -> str:
    data = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    if len(data) > _LONGEST_INPUT:
        raise UserError(f"an expression may take at most {_LONGEST_INPUT:,} bytes")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"standard input must be UTF-8 text, and byte {error.start + 1} is not") from None


@arith.command("next", context_settings={"ignore_unknown_options": True})  # a term may start with a minus
@click.argument("words", nargs=-1, metavar="[TERM]...")
@click.option("--file", type=click.Path(path_type=Path), help="A file of one sequence or many; - is standard input.")
@click.option("--top", type=click.IntRange(min=1), default=5, show_default=True, help="Candidates to list, at most.")
@click.option("--ahead", type=int, default=1, show_default=True, help="Terms by which to continue the best candidate.")
@click.option(
    "--oeis", "copy", type=click.Path(path_type=Path), help="Also look in the copy of the OEIS in this folder."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each sequence, and nothing else.")
def next_term(
    words: tuple[str, ...], file: Path | None, top: int, ahead: int, copy: Path | None, as_json: bool
) -> None:
    """Predict the next term of a sequence, or fill one gap.

    \b
    Examples: arith next 1 2 5 14 42 132 429
              arith next "1 1 2 ? 5 8"
              arith next --file b000045.txt --ahead 10
    """
    if options := [word for word in words if word.startswith("--")]:
        raise unknown_name("option", options[0], ["--file", "--top", "--ahead", "--oeis", "--json"])
    if bool(words) == bool(file):
        raise UserError("give either terms, as in `arith next 1 1 2 3 5`, or --file")

    from arith_core.sequences import listing, predictor
    from arith_core.sequences.predictor.reading import formats, text

    if file is None:
        entries = formats.parse_entries(" ".join(words), "the input")
    else:
        piped = str(file) == "-"
        entries = formats.parse_entries(
            text.read_text(None if piped else file), "standard input" if piped else str(file)
        )
    for entry, candidates in zip(entries, predictor.predict(entries, top, ahead, copy), strict=True):
        click.echo((listing.as_json if as_json else listing.as_text)(entry, candidates))


@arith.command()
@click.argument("folder", type=_FOLDER, metavar="DIR")
def copy(folder: Path) -> None:
    """Copy the notebooks, sweeps, records and docs into a folder.

    A file that is there already is never replaced.
    """
    from arith_core.batch.bundle import copy_project

    written, kept = copy_project(folder)
    for path in kept:
        click.echo(f"Kept your {path}, which differs from this release's.")
    click.echo(f"Copied {len(written)} files to {folder}. In that folder, start with: jupyter lab notebooks")


@arith.group()
def oeis() -> None:
    """The OEIS corpus."""


@oeis.command()
@click.argument("folder", type=_FOLDER, required=False, metavar="[DIR]")
@click.option("--url", default="https://oeis.org", show_default=True, help="Where stripped.gz and names.gz are served.")
def fetch(folder: Path | None, url: str) -> None:
    """Download the OEIS's terms and names.

    Without DIR they go to your data folder, where training finds them.
    """
    from arith_core.sequences.oeis.fetch import fetch_oeis

    default = _locations.fetched_oeis_dir()
    folder = (folder or default).absolute()
    for path, entries in fetch_oeis(folder, url).items():
        click.echo(f"{path}: {entries:,} entries")
    click.echo("From the OEIS (https://oeis.org/), copyright The OEIS Foundation Inc., CC BY-SA 4.0.")
    if folder != (_locations.setting(_locations.OEIS_VARIABLE) or default):
        click.echo(f"To train on this copy, set {_locations.OEIS_VARIABLE} to {folder}")


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"arith: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)


def _collect_less_garbage() -> None:
    """Walking torch's objects, as they load and again at exit, is a good part of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> None:
    """A user's mistake is one line and status 2; work that failed is one line and status 1."""
    if arguments is None and sys.argv[1:2] in (["calc"], ["next"]):
        _collect_less_garbage()
    try:
        arith.main(arguments, prog_name="arith", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except UserError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except click.Abort:
        _fail("interrupted; the same command goes on from the last checkpoint", 130)
