"""The `lvqkit` program: one module of this package for each command."""

import gc
from importlib import import_module
from typing import Annotated

import typer

from lvqkit.runtime.version import __version__

COMMANDS = (
    "demo", "init", "check", "features", "compare", "scan", "relevance",
    "train", "predict", "detect", "score", "dataset",
)  # fmt: skip

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command(name)(getattr(import_module(f"lvqkit.cli.{name}"), name))


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lvqkit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """From recordings or a table to validated classifiers, feature relevances and events."""


def main() -> None:
    # Importing the scientific libraries makes many objects that live to the end. Collecting
    # among them, while importing and again at exit, would be a third of a short command.
    gc.set_threshold(100_000)
    try:
        app()
    finally:
        gc.freeze()
