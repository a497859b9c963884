"""The options and the output that commands share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="A study file (.toml), or a feature table.")
]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A table's column of class labels.")
]
Group = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="A table's column of subjects, if not named 'subject'; 'none' for independent rows.",
    ),
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the results go.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes the splits and all other random choices.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, show_default="all cores", help="Tasks to run at once.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to send the work to.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="METHOD.PARAMETER=VALUE",
        help="Fixes a parameter, so that it is not tuned. May be repeated.",
    ),
]
NoTune = Annotated[bool, typer.Option("--no-tune", help="Use each method's default parameters.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


@contextmanager
def running(quiet: bool = False, cluster: str | None = None) -> Iterator[None]:
    """Wrap a command's work: show its progress, and turn failures into messages and exit codes."""
    from lvqkit.runtime.cluster import cluster as connect
    from lvqkit.runtime.errors import InputError
    from lvqkit.runtime.progress import show_progress

    try:
        with show_progress(not quiet), connect(cluster):
            yield
    except KeyboardInterrupt:
        _fail("Interrupted. The same command goes on from the work that was finished.", 130)
    except InputError as error:
        _fail(f"Error: {error}")
    except OSError as error:
        _fail(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
    except MemoryError:
        _fail("Error: out of memory. Try fewer --jobs, or less data.")


def _fail(message: str, code: int = 1) -> None:
    typer.echo(message, err=True)
    raise typer.Exit(code)


def split_list(text: str | None) -> list[str] | None:
    """The items of an option such as `--methods a,b`."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Print cells as they are, never as markup. Columns after `text_columns` align right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for number, name in enumerate(header):
        table.add_column(
            Text(name), justify="left" if number < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a file or a pipe has no margin to wrap at
    console.print(table)
