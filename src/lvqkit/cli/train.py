from pathlib import Path
from typing import Annotated

import typer

from lvqkit.cli.common import (
    Cluster,
    Group,
    Input,
    Jobs,
    Label,
    NoTune,
    Quiet,
    Seed,
    Settings,
    running,
)
from lvqkit.cli.score import print_score


def train(
    source: Input,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[
        str | None,
        typer.Option(show_default="grlvq for an event study, else gmlvq", help="The classifier."),
    ] = None,
    label: Label = None,
    group: Group = None,
    settings: Settings = None,
    no_tune: NoTune = False,
    no_validate: Annotated[
        bool, typer.Option("--no-validate", help="Save the model without validation figures.")
    ] = False,
    no_detector: Annotated[
        bool, typer.Option("--no-detector", help="Of an event study, only classify segments.")
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    quiet: Quiet = False,
) -> None:
    """Fit a model on everything and save it; from scored events, with a detector."""
    with running(quiet, cluster):
        from lvqkit.report.wording import percent
        from lvqkit.validation import parse_settings
        from lvqkit.workflows.train import train

        run = train(
            source,
            out,
            method=method,
            label=label,
            group=group,
            fixed=parse_settings(settings),
            tune=not no_tune,
            validate=not no_validate,
            detector=not no_detector,
            seed=seed,
            n_jobs=jobs or -1,
        )
    if run.comparison:
        (result,) = run.comparison.results
        rows = "new subjects" if result.protocol == "subjects" else "held-out rows"
        typer.echo(
            f"{result.method} has {percent(result.test_error)} error on {rows}; always answering "
            f"the largest class has {percent(run.comparison.majority_error)}."
        )
    if run.detector_validation:
        typer.echo("The whole detector, on new subjects:")
        print_score(run.detector_validation.score)
    if run.detector:
        typer.echo(
            "The detector has windows of {window:g} s and a context of {context:g} s. An event "
            "reaches a probability of {threshold:g}, holds {release:g}, and lasts at least "
            "{least_duration:g} s.".format(**run.detector.settings)
        )
    for note in run.notes:
        typer.echo(note)
    typer.echo(f"Model: {out}")
