"""Relevances in words: the leading channels, frequencies or features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lvqkit.report.wording import listed
from lvqkit.signals.names import SpectralLayout, spectral_layout


def leading(names: Sequence[str], relevances: NDArray[np.floating[Any]]) -> str:
    """Name what a vector of relevances weighs most, for use in a sentence."""
    layout = spectral_layout(names)
    if layout is None or not layout.spectral[np.argmax(relevances)]:
        top = np.argsort(-relevances, kind="stable")[: min(3, max(1, len(names) // 2))]
        return listed(names[feature] for feature in top)
    rows, frequencies, grid = layout.grid(relevances)
    channels = [rows[row] for row in _peaks(np.nanmean(grid, axis=1), 7)]
    bands = frequencies[_peaks(np.nanmean(grid, axis=0), 9)]
    return f"{name_channels(channels)}, and {name_bands(layout, bands.tolist())}"


def _peaks(values: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """The highest values, as far as they are a third of the way from the mean to the top."""
    order = np.argsort(-values, kind="stable")[:most]
    level = min(values.max(), values.mean() + (values.max() - values.mean()) / 3)
    return order[values[order] >= level]


def name_channels(channels: Sequence[str]) -> str:
    """Write ``the channels O1 and O2``."""
    return f"the channel{'s' * (len(channels) > 1)} {listed(channels)}"


def name_bands(layout: SpectralLayout, chosen: Sequence[float]) -> str:
    """Write band centres with neighbours joined, such as ``the bands at 4–6 and 10 Hz``."""
    centres = np.unique(layout.frequencies[layout.spectral])
    places = np.flatnonzero(np.isin(centres, chosen))
    runs = np.split(centres[places], np.flatnonzero(np.diff(places) > 1) + 1)
    ranges = [f"{run[0]:g}" + (f"–{run[-1]:g}" if len(run) > 1 else "") for run in runs]
    return f"the band{'s' * (len(chosen) > 1)} at {listed(ranges)} Hz"
