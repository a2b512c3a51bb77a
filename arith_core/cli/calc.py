"""`arith calc`."""

import dataclasses
import importlib
import json

import click

from arith_core._integers import digits_of
from arith_core._text import read_text
from arith_core.cli.options import collect_less_garbage, json_option, refuse_unknown_options

_LONGEST_SHOWN, _LONGEST_INPUT = 2000, 2_000_000


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="EXPRESSION")
@json_option
def calc(words: tuple[str, ...], as_json: bool) -> None:
    """Have a shipped transformer work out an expression.

    \b
    Examples: arith calc "57+48+96"
              arith calc "37*925"
              arith calc "5+9+200 mod 257"
              arith calc "5*9*200 mod 257"

    A lone - reads the expression from standard input, for one that is too long for a command line.
    """
    refuse_unknown_options(words)
    collect_less_garbage()
    expression = read_text(None, _LONGEST_INPUT) if words == ("-",) else " ".join(words)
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
