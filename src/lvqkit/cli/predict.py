"""`lvqkit predict`."""

from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import Jobs, OutFile, Quiet, running


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `lvqkit train`.")],
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="A feature table, a study file, or recordings."),
    ],
    out: OutFile,
    segments: Annotated[
        bool, typer.Option("--segments", help="Write a row per segment, not per recording.")
    ] = False,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="RECORDING", help="The subject's reference, if the model needs one."),
    ] = None,
    unit: Annotated[
        str | None, typer.Option(help="The unit of signals that state none, such as uV.")
    ] = None,
    jobs: Jobs = None,
    quiet: Quiet = False,
) -> None:
    """Classify a table's rows, or recordings that have one class each."""
    with running(quiet):
        from lvqkit.report.wording import counted
        from lvqkit.workflows.predict import predict as classify

        result = classify(
            model, inputs, out, segments=segments, baseline=baseline, unit=unit, n_jobs=jobs or -1
        )
    counts = result.table["prediction"].value_counts()
    shown = ", ".join(f"{count:,} {label}" for label, count in counts[:10].items())
    more = ", ..." if len(counts) > 10 else ""
    typer.echo(f"Wrote {out}: {counted(len(result.table), result.row_kind)} ({shown}{more}).")
    same, labelled = result.agreement()
    if labelled:
        typer.echo(f"{same:,} of {labelled:,} predictions equal the column 'label'.")
    for note in result.notes:
        typer.echo(f"Note: {note}")
    for problem in result.problems:
        typer.echo(f"Error: {problem}", err=True)
    if result.problems:
        raise typer.Exit(1)
