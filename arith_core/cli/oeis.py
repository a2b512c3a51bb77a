"""`arith oeis fetch`."""

from pathlib import Path

import click

from arith_core import _locations
from arith_core.cli.options import FOLDER


@click.group()
def oeis() -> None:
    """The OEIS corpus."""


@oeis.command()
@click.argument("folder", type=FOLDER, required=False, metavar="[DIR]")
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
