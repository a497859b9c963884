"""`lvqkit compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lvqkit.cli import common

if TYPE_CHECKING:
    from lvqkit.validation import Comparison
    from lvqkit.workflows.compare import CompareRun

Protocols = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        show_default="holdout, and subjects where they are known",
        help="Any of subjects, holdout, loo and xi-alpha.",
    ),
]
Repeats = Annotated[int, typer.Option(min=1, max=1000, help="Random splits of holdout.")]
Folds = Annotated[int, typer.Option(min=2, help="Folds of subjects; each subject is tested once.")]


def compare(
    source: common.Input,
    out: common.OutFolder,
    label: common.Label = None,
    group: common.Group = None,
    methods: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="Methods such as grlvq and svm-rbf, or the sets quick, relevance-paper, "
            "validation-paper and all.",
        ),
    ] = "quick",
    protocols: Protocols = None,
    repeats: Repeats = 5,
    folds: Folds = 5,
    settings: common.Settings = None,
    no_tune: common.NoTune = False,
    no_detector: Annotated[
        bool, typer.Option("--no-detector", help="Skip validating an event study's detector.")
    ] = False,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    quiet: common.Quiet = False,
) -> None:
    """Validate methods on shared splits, and write a report."""
    with common.running(quiet, cluster):
        from lvqkit.validation import parse_settings
        from lvqkit.workflows.compare import compare as run

        result = run(
            source,
            out,
            label=label,
            group=group,
            detector=not no_detector,
            methods=methods,
            protocols=protocols,
            repeats=repeats,
            folds=folds,
            tune=not no_tune,
            fixed=parse_settings(settings),
            seed=seed,
            n_jobs=jobs or -1,
        )
    print_errors(result.comparison)
    _print_remarks(result)
    finish(result.report, result.comparison.best() is not None)


def print_errors(comparison: "Comparison") -> None:
    """The papers' table, with the error of not looking at the features."""
    from lvqkit.report.wording import decimal, duration, mean_and_sd, percent

    common.print_table(
        ["Method", "Protocol", "Training error, %", "Test error, %", "Balanced", "AUC", "Time"],
        [
            [
                result.method,
                result.protocol,
                mean_and_sd(result.train_error, result.train_sd),
                "failed" if result.failure else mean_and_sd(result.test_error, result.test_sd),
                percent(result.balanced_error),
                decimal(result.auc, 3),
                duration(result.seconds),
            ]
            for result in comparison.results
        ],
        text_columns=2,
    )
    typer.echo(f"Always answering the largest class: {percent(comparison.majority_error)} error.")


def _print_remarks(run: "CompareRun") -> None:
    from lvqkit.report.wording import decimal, percent

    comparison = run.comparison
    if control := comparison.control:
        typer.echo(
            f"With the labels shuffled between {control.unit}s, {control.method} has "
            f"{percent(control.test_error)} holdout error; chance is "
            f"{percent(control.majority_error)}."
        )
    if "xi-alpha" in comparison.protocols:
        typer.echo("The xi-alpha estimate is biased. Do not choose a method by it.")
    if run.detector:
        figures = run.detector.score.figures()
        typer.echo(
            f"Detecting events in new subjects: F1 {decimal(figures['f1'])}, "
            f"Cohen's kappa {decimal(figures['kappa'])}."
        )
    for note in run.notes:
        typer.echo(note)
    for result in comparison.results:
        for remark in filter(None, (result.failure, *result.notes)):
            typer.echo(f"{result.method} under {result.protocol}: {remark}", err=True)


def finish(report: Path, has_results: bool) -> None:
    """Say where the report is. A run in which everything failed is an error."""
    typer.echo(f"Report: {report}")
    if not has_results:
        typer.echo("Error: nothing could be validated, for the reasons above.", err=True)
        raise typer.Exit(1)
