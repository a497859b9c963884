"""`lvqkit dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import Quiet, running


def dataset(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="bern: EEG and EOG with scored microsleeps.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the study goes.")],
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="FOLDER", help="Use files that are already downloaded."),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Download a public data set and write it as a study."""
    with running(quiet):
        from lvqkit.workflows.dataset import dataset as write_dataset

        study, credit = write_dataset(name, folder, source)
    typer.echo(f"Wrote {study}. {credit}\nNext: lvqkit check {study}")
