"""Progress of long work. Silent, unless a caller has opened `show_progress`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)
_SECONDS_BETWEEN_LOG_LINES = 15


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Draw the progress of the work inside on standard error."""
    if not enabled or _display.get() is not None:
        yield
        return
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    display = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,
        disable=not (console.is_terminal or console.is_jupyter),
    )
    # Older releases of rich print an empty line when a display ends, even a disabled one.
    with _using(display), nullcontext() if display.disable else display:
        yield


@contextmanager
def _using(display: "Progress | None") -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def hide_progress() -> Iterator[None]:
    """Keep the work inside off the display."""
    with _using(None):
        yield


def say(text: str) -> None:
    """Tell the user something about the work under way."""
    if (display := _display.get()) is not None:
        display.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(label: str | None, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Show a bar, and give a function to call after each of the `total` steps."""
    display = _display.get()
    if display is None or label is None:
        yield lambda: None
        return
    task = display.add_task(label, total=total, completed=done)
    started = logged = time.monotonic()
    finished = done

    def advance() -> None:
        nonlocal finished, logged
        finished += 1
        display.advance(task)
        now = time.monotonic()
        if display.disable and now - logged > _SECONDS_BETWEEN_LOG_LINES:  # a log file has no bar
            logged = now
            left = (now - started) / (finished - done) * (total - finished)
            say(f"{label}: {finished}/{total}, about {duration_in_words(left)} left")

    try:
        yield advance
    finally:
        display.remove_task(task)


def duration_in_words(seconds: float) -> str:
    """A rough duration, such as "12 min"."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
