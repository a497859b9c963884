from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lvqkit.cli.common import print_table, running, split_list

if TYPE_CHECKING:
    from lvqkit.detection.scoring import EventScore


def score(
    detected: Annotated[Path, typer.Argument(help="Detected events, or the first scorer's.")],
    reference: Annotated[Path, typer.Argument(help="The events to compare them with.")],
    types: Annotated[
        str | None, typer.Option(metavar="A,B", help="The event types that count, in both files.")
    ] = None,
    unclear: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            show_default="unclear, and those of the detector's study",
            help="Event types whose time is left out.",
        ),
    ] = None,
    scorers: Annotated[
        str | None, typer.Option(metavar="A,B", help="Whose rows to take from each file.")
    ] = None,
    recording: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Gives the length and the clock's start, and picks a sheet's rows."
        ),
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose rows to take from a study's sheet.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The recording's length.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="START,STOP", help="Seconds to leave out. May be repeated."),
    ] = None,
    min_overlap: Annotated[
        float, typer.Option(help="The least intersection over union of a hit.")
    ] = 0.3,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table to write the figures to.")
    ] = None,
) -> None:
    """Measure the agreement between two files of events."""
    with running():
        from lvqkit.detection.spans import parse_span
        from lvqkit.workflows.score import score

        agreement = score(
            detected,
            reference,
            out,
            types=split_list(types),
            unclear=split_list(unclear),
            scorers=split_list(scorers),
            recording=recording,
            subject=subject,
            duration=duration,
            exclude=[parse_span(text, "--exclude") for text in exclude or ()],
            min_overlap=min_overlap,
        )
    print_score(agreement.score)
    for note in agreement.notes:
        typer.echo(note)


def print_score(result: "EventScore") -> None:
    """Print the figures of agreement as a table."""
    from lvqkit.report.wording import decimal, duration, percent

    rows = [
        ("Reference events", f"{result.n_reference:,}"),
        ("Detected events", f"{result.n_detected:,}"),
        ("Hits", f"{result.hits:,}"),
        ("Recall", percent(result.recall)),
        ("Precision", percent(result.precision)),
        ("F1", decimal(result.f1, 3)),
        ("Cohen's kappa over time", decimal(result.kappa, 3)),
        ("False alarms per hour", decimal(result.false_alarms_per_hour, 1)),
        ("Median onset error", duration(result.onset_error)),
        ("Time compared", duration(result.compared_seconds)),
    ]
    if result.excluded_seconds:
        rows.append(("Time left out (baseline, unclear)", duration(result.excluded_seconds)))
    if result.unscorable_seconds:
        rows.append(("Time not scorable", duration(result.unscorable_seconds)))
        rows.append(("Misses in that time", f"{result.unscorable_misses:,}"))
    print_table(["Figure", "Value"], rows)
