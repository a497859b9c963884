"""`lvqkit demo`."""

from pathlib import Path

import typer

from lvqkit.cli import common
from lvqkit.cli.compare import print_errors
from lvqkit.cli.score import print_score


def demo(
    out: common.OutFolder = Path("lvqkit-demo"),
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    quiet: common.Quiet = False,
) -> None:
    """Run the whole workflow on simulated studies. Needs no data and no network."""
    with common.running(quiet):
        from lvqkit.report.provenance import SIMULATED
        from lvqkit.workflows.demo import demo as run

        result = run(out, seed=seed, n_jobs=jobs or -1)
    typer.echo("\nSimulated overnight driving: microsleep or awake?")
    print_errors(result.driving.comparison)
    typer.echo("\nSimulated balance study: sober or impaired?")
    print_errors(result.balance.comparison)
    typer.echo("\nEvents detected in a simulated driver who had no part in training")
    print_score(result.agreement.score)
    typer.echo(SIMULATED)
    typer.echo(f"Report: {result.driving.report}")
    typer.echo(f"Balance report: {result.balance.report}")
    typer.echo(f"Detected events: {result.detection.report}")
    typer.echo("For your own recordings, start with `lvqkit init FOLDER`.")
