"""`lvqkit check`."""

from typing import TYPE_CHECKING

import typer

from lvqkit.cli.common import Jobs, Quiet, print_table, running
from lvqkit.cli.features import StudyPath
from lvqkit.cli.init import print_event_types

if TYPE_CHECKING:
    from lvqkit.study.survey import Surveyed
    from lvqkit.workflows.check import StudyCheck


def check(study: StudyPath, jobs: Jobs = None, quiet: Quiet = False) -> None:
    """List each recording's channels, gaps, events and usable time, and every problem."""
    with running(quiet):
        from lvqkit.study.extraction import describe_left_out
        from lvqkit.workflows.check import check as check_study

        found = check_study(study, jobs or -1)
    _print_recordings(found)
    print_event_types(found.event_types)
    classes = ", ".join(
        f"{count:,} {label or 'unlabelled'}" for label, count in found.classes.items()
    )
    subjects = {one.row.subject for one in found.recordings}
    typer.echo(f"Recordings: {len(found.recordings):,}. Subjects: {len(subjects):,}.")
    typer.echo(f"Segments: {classes or 'none'}.")
    if found.left_out:
        typer.echo(f"Left out: {describe_left_out(found.left_out)}.")
    for note in found.notes:
        typer.echo(f"Note: {note}")
    for problem in found.problems:
        typer.echo(f"Problem: {problem}", err=True)
    if found.problems:
        raise typer.Exit(1)
    typer.echo("No problems found.")


def _print_recordings(found: "StudyCheck") -> None:
    # Most recordings share their channels, so each distinct set is shown once.
    distinct = dict.fromkeys(tuple(one.channels) for one in found.recordings if one.channels)
    sets = {channels: f"set {number}" for number, channels in enumerate(distinct, start=1)}
    recipe = found.study.recipe
    rows = [
        (name, wanted, label, unit or f"({recipe.unit})", f"{rate:g} Hz")
        for channels, name in sets.items()
        for wanted, (label, rate, unit) in zip(recipe.channels, channels, strict=True)
    ]
    if rows:
        print_table(["Channels", "Name", "Found as", "Unit", "Rate"], rows, text_columns=4)
    kind = "Events" if found.study.has_events else "Label"
    print_table(
        ["File", "Subject", "Channels", kind, "Length", "Gaps", "Usable", "Segments", "Left out"],
        [_cells(one, sets.get(tuple(one.channels), "problem")) for one in found.recordings],
        text_columns=4,
    )


def _cells(one: "Surveyed", channels: str) -> list[str]:
    from lvqkit.report.wording import clock

    length = one.spans[-1][1] if one.spans else 0.0
    paused = length - sum(stop - start for start, stop in one.spans)
    return [
        one.row.file,
        one.row.subject,
        channels,
        str(len(one.events.positive)) if one.events else one.row.label or "",
        clock(length) if one.spans else "",
        f"{len(one.spans) - 1} ({paused:g} s)" if len(one.spans) > 1 else "0" if one.spans else "",
        "" if one.usable_seconds is None else clock(one.usable_seconds),
        str(len(one.features.X)) if one.features else "",
        str(one.features.left_out.total()) if one.features else "",
    ]
