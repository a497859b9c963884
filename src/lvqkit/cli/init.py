"""`lvqkit init`."""

from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import running


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A folder of recordings, BIDS or not.")
    ],
) -> None:
    """Draft study.toml and recordings.csv from the files in a folder."""
    with running():
        from lvqkit.report.wording import counted
        from lvqkit.workflows.init import init as draft_study

        draft = draft_study(folder)
    written = " and ".join(map(str, draft.written))
    typer.echo(f"Found {counted(len(draft.manifest), 'recording')}. Wrote {written}.")
    for step in draft.to_do:
        typer.echo(f"- {step}")
    typer.echo(f"Then run: lvqkit check {draft.written[-1]}")
