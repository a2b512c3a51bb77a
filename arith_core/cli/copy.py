"""`arith copy`."""

from pathlib import Path

import click

from arith_core.batch.bundle import copy_project
from arith_core.cli.options import FOLDER


@click.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
def copy(folder: Path) -> None:
    """Copy the notebooks, sweeps, records and docs into a folder.

    A file that is there already is never replaced.
    """
    written, kept = copy_project(folder)
    for path in kept:
        click.echo(f"Kept your {path}, which differs from this release's.")
    click.echo(
        f"Copied {len(written)} files to {folder}. In that folder, run `jupyter lab`, and open notebooks/00_tour.ipynb"
    )
