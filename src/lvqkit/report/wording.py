"""Numbers and lists as a reader expects them in a sentence or a table."""

import math
from collections.abc import Iterable, Mapping

MISSING = "\N{EN DASH}"


def percent(fraction: float | None, digits: int = 1) -> str:
    """Write 0.123 as ``12.3%``, and a missing value as a dash. Nothing rounds to none or all."""
    if fraction is None or math.isnan(fraction):
        return MISSING
    step = 10.0**-digits
    if 0 < 100 * fraction <= step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= 100 * fraction < 100:
        return f">{100 - step:.{digits}f}%"
    return f"{100 * fraction:.{digits}f}%"


def decimal(value: float | None, digits: int = 2) -> str:
    """Write a value with fixed digits, and a missing one as a dash."""
    return MISSING if value is None or math.isnan(value) else f"{value:.{digits}f}"


def mean_and_sd(mean: float | None, sd: float | None) -> str:
    """Write two fractions in percent as the papers do: ``12.3 ± 0.4``."""
    if mean is None or math.isnan(mean):
        return MISSING
    spread = "" if sd is None or math.isnan(sd) else f" ± {100 * sd:.1f}"
    return f"{100 * mean:.1f}{spread}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun: ``1 subject``, ``2,500 subjects``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items as ``a, b and c``; several past ``most`` are only counted."""
    words = [str(item) for item in items]
    if len(words) > most + 1:  # "1 more" is no shorter than the item
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def clock(seconds: float) -> str:
    """Write a time since the start as ``h:mm:ss``."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def duration(seconds: float) -> str:
    """Write a length of time in the unit that suits it."""
    if math.isnan(seconds):
        return MISSING
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    if seconds >= 120:
        return f"{seconds / 60:.1f} min"
    return f"{seconds:.1f} s" if seconds >= 1 or seconds == 0 else f"{seconds:.2g} s"


def setting(value: object) -> str:
    """Write a parameter's value, a float to three digits."""
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def settings(parameters: Mapping[str, object]) -> str:
    """Write parameters as ``C = 2, gamma = 0.008``."""
    return ", ".join(f"{name} = {setting(value)}" for name, value in parameters.items())


def run_settings(chosen: Mapping[str, object]) -> str:
    """A sentence with a run's settings, without those that are empty."""
    return f"Settings: {settings({k: v for k, v in chosen.items() if v != {}})}."


PROTOCOL_TITLES = {
    "subjects": "New subjects",
    "holdout": "Hold-out",
    "loo": "Leave-one-out",
    "xi-alpha": "ξα estimate (biased)",
}
