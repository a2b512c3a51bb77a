"""`arith calc`."""

import dataclasses
import importlib
import json
from types import ModuleType
from typing import Any

import click

from arith_core._expressions import parse, split_expressions
from arith_core._integers import digits_of
from arith_core._text import read_text
from arith_core.cli.options import collect_less_garbage, json_option, refuse_unknown_options
from arith_core.errors import UserError

_LONGEST_SHOWN, _LONGEST_INPUT = 2000, 2_000_000


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="EXPRESSION")
@json_option
def calc(words: tuple[str, ...], as_json: bool) -> None:
    """Have a shipped transformer work out an expression.

    \b
    Examples: arith calc "57+48+96"
              arith calc "37*(925-8)"
              arith calc "5+9+200 mod 257"
              arith calc "5*9*200 mod 10^9+7"

    A lone - reads standard input. Each line is an expression, unless it ends in an operator.
    """
    refuse_unknown_options(words)
    collect_less_garbage()
    text = read_text(None, _LONGEST_INPUT) if words == ("-",) else " ".join(words)
    lines = split_expressions(text) or [(1, "")]
    # All are checked first, so that a mistake on the last line does not come after a long wait.
    calculators = [_calculator_for(line, f"line {number}: " if len(lines) > 1 else "") for number, line in lines]
    for (_, line), calculator in zip(lines, calculators, strict=True):
        result = calculator.calculate(line)
        fields = dataclasses.asdict(result) | {"answer": digits_of(result.answer)}
        click.echo(json.dumps(fields) if as_json else _as_text(fields))


def _calculator_for(text: str, place: str) -> ModuleType:
    try:
        expression = parse(text)
        package = "coupling.relative" if expression.q is None else "modular.exact"
        calculator = importlib.import_module(f"arith_core.{package}.calculator")
        calculator.check_limits(expression)
    except UserError as error:
        raise UserError(f"{place}{error}") from None
    return calculator


def _as_text(fields: dict[str, Any]) -> str:
    lines = [fields["answer"], f"{'Right' if fields['correct'] else 'WRONG'}. Method: {fields['method']}."]
    if scratchpad := fields.get("scratchpad"):
        shown = scratchpad if len(scratchpad) <= _LONGEST_SHOWN else f"{len(scratchpad):,} tokens; --json prints them"
        lines.append(f"Scratchpad, each number reversed: {shown}")
    return "\n".join(lines)
