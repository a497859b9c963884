"""`lvqkit scan`."""

from typing import TYPE_CHECKING, Annotated

import typer

from lvqkit.cli import common
from lvqkit.cli.compare import Folds, Repeats, finish

if TYPE_CHECKING:
    from lvqkit.validation import Scan
    from lvqkit.validation.results import ScanCurve


def scan(
    source: common.Input,
    out: common.OutFolder,
    label: common.Label = None,
    group: common.Group = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            show_default="svm-rbf, or olvq1 for parameters that an SVM lacks",
            help="The method to validate.",
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=VALUES]",
            show_default="the method's main parameter",
            help="A parameter of the method, or a study's segment, offset, band_width or "
            "estimator. VALUES are A,B,C or LOW:HIGH:COUNT. Give it twice for a heat map.",
        ),
    ] = None,
    protocols: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            show_default="holdout and subjects; for an SVM also loo and xi-alpha",
            help="The protocols to run.",
        ),
    ] = None,
    repeats: Repeats = 5,
    folds: Folds = 5,
    settings: common.Settings = None,
    seed: common.Seed = 0,
    jobs: common.Jobs = None,
    cluster: common.Cluster = None,
    quiet: common.Quiet = False,
) -> None:
    """Show error against one or two parameters, under each protocol."""
    with common.running(quiet, cluster):
        from lvqkit.validation import parse_grid, parse_settings
        from lvqkit.workflows.scan import scan as run

        result = run(
            source,
            out,
            label=label,
            group=group,
            method=method,
            grid=parse_grid(vary),
            fixed=parse_settings(settings),
            protocols=protocols,
            repeats=repeats,
            folds=folds,
            seed=seed,
            n_jobs=jobs or -1,
        )
    _print_scan(result.scan)
    for note in result.notes:
        typer.echo(note)
    curves = result.scan.curves.values()
    finish(result.report, any(len(curve.failures) < curve.test_error.size for curve in curves))


def _print_scan(result: "Scan") -> None:
    import numpy as np

    from lvqkit.report.wording import percent, setting, settings

    curves = result.curves.values()
    typer.echo(f"Test error of {result.method}, %")
    common.print_table(
        [*result.grid, *result.curves],
        [
            [*map(setting, result.parameters_at(cell).values()), *(_cell(c, cell) for c in curves)]
            for cell in np.ndindex(*map(len, result.grid.values()))
        ],
        text_columns=len(result.grid),
    )
    for curve in curves:
        if (cell := curve.best_cell) is not None:
            lowest = f"{percent(curve.test_error[cell])} at {settings(result.parameters_at(cell))}"
            typer.echo(f"Lowest under {curve.protocol}: {lowest}.")
    typer.echo("The lowest of many errors is optimistic; `lvqkit compare` gives a fair figure.")
    if "xi-alpha" in result.curves:
        typer.echo("The xi-alpha estimate is biased. Do not choose parameters by it.")
    for curve in curves:
        for reason in dict.fromkeys(curve.failures.values()):
            typer.echo(f"Under {curve.protocol}: {reason}", err=True)


def _cell(curve: "ScanCurve", cell: tuple[int, ...]) -> str:
    from lvqkit.report.wording import mean_and_sd

    if cell in curve.failures:
        return "no result"
    marks = ["(majority vote)"] * int(curve.majority_vote[cell])
    marks += ["(not converged)"] * (not curve.converged[cell])
    return " ".join([*marks, mean_and_sd(curve.test_error[cell], curve.test_sd[cell])])
