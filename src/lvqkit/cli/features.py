"""`lvqkit features`."""

from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import Jobs, OutFile, Quiet, running

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (.toml).")]


def features(study: StudyPath, out: OutFile, jobs: Jobs = None, quiet: Quiet = False) -> None:
    """Write a study's feature table: a row per segment, a column per channel and band."""
    with running(quiet):
        from lvqkit.study.extraction import describe_left_out
        from lvqkit.workflows.features import features as write_features

        built = write_features(study, out, jobs or -1)
    rows, columns = built.table.X.shape
    typer.echo(f"Wrote {out}: {rows:,} segments with {columns:,} features.")
    if built.left_out:
        typer.echo(f"Left out: {describe_left_out(built.left_out)}.")
    for note in built.table.notes:
        typer.echo(f"Note: {note}")
