"""Band powers of short sliding windows, from a signal that arrives in pieces.

Window k is centred on k × HOP seconds whatever its length, and speaks for the hop around that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from lvqkit.detection.spans import Spans
from lvqkit.runtime.errors import InputError
from lvqkit.signals import band_powers, find_artefacts
from lvqkit.signals.bands import check_bands

HOP = 0.5
Rows = NDArray[np.float32]
Limits = tuple[float, float] | None
Bands = tuple[tuple[float, float], ...]

# Short windows resolve little and scatter much, so bands are wider than the papers' 1 Hz.
_EDGES = (2, 4, 6, 8, 10, 12, 14, 18, 24, 30, 40, 55, 70, 100, 150, 250, 500)


def wide_bands(low: float, high: float) -> Bands:
    """Divide a range of frequencies into bands that windows of one second resolve.

    >>> wide_bands(0.5, 9)
    ((0.5, 2.0), (2.0, 4.0), (4.0, 6.0), (6.0, 8.0), (8.0, 9.0))
    """
    if high - low < 1:
        raise InputError(f"A detector needs bands over 1 Hz or more; got {low:g} to {high:g} Hz.")
    inner = [edge for edge in _EDGES if low + 1 <= edge <= high - 1]
    return tuple(pairwise(map(float, [low, *inner, high])))


_USUAL_BANDS = wide_bands(0.5, 35.5)


@dataclass(frozen=True)
class WindowRecipe:
    """What is measured in each window, whatever its length.

    Attributes
    ----------
    channels : tuple of str
    bands : tuple of (low, high) in Hz, default: 11 bands from 0.5 to 35.5 Hz
    baseline : (start, stop) in seconds, or None
        The span of each recording whose mean band powers are subtracted.
    flat, clipped : float
        Seconds of flat or clipped signal that make a window unscorable.
    unit, rate : str and float, or None
        What stands in where a file states no unit, or no sampling rate.
    """

    channels: tuple[str, ...]
    bands: Bands = _USUAL_BANDS
    baseline: tuple[float, float] | None = None
    flat: float = 0.5
    clipped: float = 0.1
    unit: str | None = None
    rate: float | None = None

    @property
    def width(self) -> int:
        """The number of band powers in a window's row."""
        return len(self.channels) * len(self.bands)


def window_spans(ranges: NDArray[Any]) -> Spans:
    """Turn ranges of window indices into the seconds that they speak for."""
    return (ranges - 0.5) * HOP


def windows_within(span: tuple[float, float]) -> slice:
    """The windows whose centres lie in a span of seconds."""
    return slice(int(np.ceil(span[0] / HOP)), int(np.ceil(span[1] / HOP)))


class _Channel:
    def __init__(self, rate: float, limits: Limits, window: float, recipe: WindowRecipe) -> None:
        self._bands = check_bands(recipe.bands, rate)
        self._artefacts = {"flat": recipe.flat, "clipped": recipe.clipped}
        self._rate, self._limits, self._window = rate, limits, window
        self._length = max(round(window * rate), int(np.ceil(2 * window * self._bands.max())))
        self._ordinary = -np.inf, np.inf
        if limits is not None and np.isfinite(limits).all():
            margin = abs(limits[1] - limits[0]) / 1000
            self._ordinary = min(limits) + margin, max(limits) - margin
        # The first windows reach back before the recording.
        self._first = int(self.start_of(0))
        self.samples = np.full(-self._first, np.nan, dtype=np.float32)

    def start_of(self, index: ArrayLike) -> NDArray[np.intp]:
        return np.rint((np.multiply(index, HOP) - self._window / 2) * self._rate).astype(np.intp)

    def windows_complete(self) -> int:
        last_start = self._first + len(self.samples) - self._length
        count = int((last_start / self._rate + self._window / 2) / HOP) + 2
        while count > 0 and self.start_of(count - 1) > last_start:
            count -= 1
        return max(count, 0)

    def take(self, start: int, stop: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """These windows, and which have artefacts. What later ones do not need is forgotten."""
        starts = self.start_of(np.arange(start, stop + 1)) - self._first
        step = HOP * self._rate
        # Where a hop is a whole number of samples, a slice saves one copy.
        even = (np.diff(starts) == step).all()
        chosen = slice(starts[0], starts[-1], int(step)) if even else starts[:-1]
        windows = sliding_window_view(self.samples, self._length)[chosen]
        faulty = self._suspect(starts[:-1])
        if faulty.any():
            codes = find_artefacts(windows[faulty], self._rate, self._limits, **self._artefacts)
            faulty[faulty] = codes > 0
        self.samples, self._first = self.samples[starts[-1] :], self._first + int(starts[-1])
        return windows, faulty

    def _suspect(self, starts: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which windows may have an artefact. That takes one look at a sample, not one a window.

        Every artefact holds a sample that is missing, near a limit, or the third of one value.
        """
        samples, (low, high) = self.samples, self._ordinary
        repeats = samples[1:] == samples[:-1]
        odd = ~((samples > low) & (samples < high))
        odd[2:] |= repeats[1:] & repeats[:-1]
        places = np.flatnonzero(odd)
        return places.searchsorted(starts + self._length) > places.searchsorted(starts)

    def powers(self, windows: NDArray[Any]) -> NDArray[np.float64]:
        # Calling the window's length exact keeps every bin in its band at any sampling rate.
        return band_powers(windows, self._length / self._window, self._bands)


class WindowStream:
    """Gives a row of log band powers, by channel and then by band, for each complete window.

    A window in which any channel is flat, clipped or missing gives a row of NaN.
    Signals beyond the recipe's channels are only checked for that.
    """

    def __init__(
        self,
        recipe: WindowRecipe,
        window: float,
        rates: Sequence[float],
        limits: Sequence[Limits] | None,
    ) -> None:
        pairs = zip(rates, limits or [None] * len(rates), strict=True)
        self._channels = [_Channel(rate, limit, window, recipe) for rate, limit in pairs]
        self._width, self._measured = recipe.width, len(recipe.channels)
        self._done = 0

    def push(self, signals: Sequence[NDArray[Any]]) -> Rows:
        """Take each channel's next samples, and return the new rows."""
        for channel, samples in zip(self._channels, signals, strict=True):
            channel.samples = np.concatenate([channel.samples, samples])
        start, self._done = self._done, min(c.windows_complete() for c in self._channels)
        if start == self._done:
            return np.empty((0, self._width), dtype=np.float32)
        powers, unusable = [], np.zeros(self._done - start, dtype=bool)
        for number, channel in enumerate(self._channels):
            windows, faulty = channel.take(start, self._done)
            unusable |= faulty
            if number < self._measured:
                powers.append(channel.powers(windows))
        rows = np.concatenate(powers, axis=1, dtype=np.float32)
        rows[unusable | ~np.isfinite(rows).all(axis=1)] = np.nan
        return rows


def baseline_mean(rows: Rows, baseline: tuple[float, float]) -> Rows:
    """The mean of the usable rows in the baseline; `rows` start at the recording's start."""
    start, stop = baseline
    inside = rows[windows_within(baseline)]
    inside = inside[~np.isnan(inside[:, 0])]
    if len(inside) * HOP < max(HOP, min(10, (stop - start) / 2)):
        raise InputError(
            f"The baseline, {start:g} to {stop:g} s, holds only {len(inside) * HOP:g} s of usable "
            "signal: the rest is flat, clipped, missing or past the end. Check the electrodes, "
            "or name another span of wakefulness as the baseline."
        )
    mean: Rows = inside.mean(axis=0, dtype=np.float64).astype(np.float32)
    return mean
