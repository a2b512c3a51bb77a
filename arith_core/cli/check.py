"""`arith check`."""

import json

import click

from arith_core._execution import Execution, deadline_after
from arith_core.batch.presets import PRESETS
from arith_core.cli.options import device_option, json_option
from arith_core.errors import RunError


@click.command()
@click.argument("studies", nargs=-1, type=click.Choice(list(PRESETS)), metavar="[STUDY]...")
@device_option
@click.option("--minutes", type=float, default=5, show_default=True, help="End within this time.")
@json_option
def check(studies: tuple[str, ...], device: str, minutes: float, as_json: bool) -> None:
    """Does this device compute what the CPU does, and how fast?

    Each study is checked in fp32 and bf16, with and without torch.compile. What does not fit the time is named as
    skipped. The speeds are kept for `arith sweep --dry-run`.
    """
    execution = Execution(device, deadline=deadline_after(minutes))

    from arith_core.batch.check.report import HEADER, as_line, closing_line
    from arith_core.batch.check.schedule import Checker

    checker = Checker(execution)
    click.echo(checker.introduction(), err=True)
    if not as_json:
        click.echo(HEADER)
    results = []
    for result in checker.results(studies or list(PRESETS)):
        click.echo(json.dumps(result.as_json()) if as_json else as_line(result))
        results.append(result)
    if any(result.status in ("mismatch", "failed") for result in results):
        raise RunError(closing_line(results))
    click.echo(closing_line(results), err=True)
