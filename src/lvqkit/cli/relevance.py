"""`lvqkit relevance`."""

from typing import Annotated

import typer

from lvqkit.cli import common


def relevance(
    source: common.Input,
    out: common.OutFolder,
    method: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="Any of grlvq, gmlvq, lgrlvq, lgmlvq, ga-olvq1, rlvq and dslvq, or all.",
        ),
    ] = "grlvq",
    label: common.Label = None,
    group: common.Group = None,
    shuffles: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            show_default="99; 0 for ga-olvq1",
            help="Fits to shuffled labels, to test the relevances: 0, or at least 19.",
        ),
    ] = None,
    settings: common.Settings = None,
    no_tune: common.NoTune = False,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    quiet: common.Quiet = False,
) -> None:
    """Find which features, channels and bands matter, and how few are enough."""
    with common.running(quiet, cluster):
        from lvqkit.report.wording import decimal, mean_and_sd
        from lvqkit.validation import parse_settings
        from lvqkit.workflows.relevance import relevance as run

        done = run(
            source,
            out,
            label=label,
            group=group,
            methods=method,
            shuffles=shuffles,
            tune=not no_tune,
            fixed=parse_settings(settings),
            seed=seed,
            n_jobs=jobs or -1,
        )
    common.print_table(
        ["Method", "Protocol", "Test error, %", "Significant features", "Halves correlate"],
        [
            [
                result.method,
                done.analysis.protocol,
                mean_and_sd(result.test_error, result.test_sd),
                str(test.significant.sum()) if (test := result.significance) else "not tested",
                decimal(result.across_halves.correlation if result.across_halves else None),
            ]
            for result in done.analysis.results
        ],
        text_columns=2,
    )
    finding, *advice = done.advice
    for line in (*done.notes, finding, *(f"- {point}" for point in advice)):
        typer.echo(line)
    typer.echo(f"Report: {done.report}")
