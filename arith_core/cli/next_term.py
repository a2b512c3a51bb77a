"""`arith next`."""

from pathlib import Path

import click

from arith_core.cli.options import collect_less_garbage, json_option, refuse_unknown_options
from arith_core.errors import UserError


@click.command("next", context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="[TERM]...")
@click.option("--file", type=click.Path(path_type=Path), help="A file of one sequence or many; - is standard input.")
@click.option("--top", type=click.IntRange(min=1), default=5, show_default=True, help="Candidates to list, at most.")
@click.option("--ahead", type=int, default=1, show_default=True, help="Terms by which to continue the best candidate.")
@click.option("--first", type=int, help="The n of the first term, in formulas. Default: the text's own, or 1.")
@click.option(
    "--oeis", "copy", type=click.Path(path_type=Path), help="Also look in the copy of the OEIS in this folder."
)
@json_option
def next_term(
    words: tuple[str, ...], file: Path | None, top: int, ahead: int, first: int | None, copy: Path | None, as_json: bool
) -> None:
    """Predict the next term of a sequence, or fill one gap.

    \b
    Examples: arith next 1 2 5 14 42 132 429
              arith next "1 1 2 ? 5 8"
              arith next --file b000045.txt --ahead 10
    """
    refuse_unknown_options(words)
    if bool(words) == bool(file):
        raise UserError("give either terms, as in `arith next 1 1 2 3 5`, or --file")
    collect_less_garbage()

    from arith_core.sequences.predictor import listing
    from arith_core.sequences.predictor.candidates import predict
    from arith_core.sequences.predictor.reading.formats import parse_entries, read_terms_file

    if file is None:
        entries = parse_entries(" ".join(words), "the input")
    elif str(file) == "-":
        entries = parse_entries(read_terms_file(None), "standard input")
    else:
        entries = parse_entries(read_terms_file(file), str(file))
    if first is not None:
        entries = [entry._replace(first=first) for entry in entries]
    write = listing.as_json if as_json else listing.as_text
    for entry, candidates in zip(entries, predict(entries, top, ahead, copy), strict=True):
        click.echo(write(entry, candidates))
