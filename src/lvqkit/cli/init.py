"""`lvqkit init`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import print_table, running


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
    print_event_types(draft.event_types)
    for step in draft.to_do:
        typer.echo(f"- {step}")
    typer.echo(f"Then run: lvqkit check {draft.written[-1]}")


def print_event_types(types: Sequence[tuple[str, int, str]]) -> None:
    """Print each type of event with its role and its count, if there are any."""
    if types:
        rows = [(kind, str(role), f"{count:,}") for kind, count, role in types]
        print_table(["Event type", "Role", "Count"], rows, text_columns=2)
