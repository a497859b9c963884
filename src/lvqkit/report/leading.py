"""Relevances in words: the leading channels, frequencies or features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lvqkit.report.wording import listed
from lvqkit.signals.names import SpectralLayout, spectral_layout

_MOST_REGIONS = 3


def leading(names: Sequence[str], relevances: NDArray[np.floating[Any]]) -> str:
    """Name what a vector of relevances weighs most, for use in a sentence."""
    layout = spectral_layout(names)
    if layout is None or not layout.spectral[np.argmax(relevances)]:
        top = np.argsort(-relevances, kind="stable")[: min(3, max(1, len(names) // 2))]
        return listed(names[feature] for feature in top)
    return "; ".join(_regions(layout, relevances))


def _regions(layout: SpectralLayout, relevances: NDArray[np.floating[Any]]) -> list[str]:
    """The map's darkest patches, such as ``9–11 Hz in O1 and O2``, the heaviest first.

    A cell is dark from half way between the mean and the highest relevance, on a log scale: a
    genetic search leaves a few weights far above the other useful ones.
    """
    channels, frequencies, grid = layout.grid(relevances)
    mean, top = np.nanmean(grid), np.nanmax(grid)
    dark = np.where(grid >= min(top, np.sqrt(mean * top)), grid, 0)
    runs = sorted(_runs(dark.any(axis=0)), key=lambda run: -dark[:, run].sum())
    regions = []
    for run in runs[:_MOST_REGIONS]:
        weights = dark[:, run].sum(axis=1)
        rows = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        regions.append(f"{_span(frequencies[run])} Hz in {listed((channels[r] for r in rows), 5)}")
    return regions


def _runs(chosen: NDArray[np.bool_]) -> list[slice]:
    return list(np.ma.clump_masked(np.ma.array(chosen, mask=chosen)))


def _span(centres: NDArray[np.float64]) -> str:
    return f"{centres[0]:g}" + (f"–{centres[-1]:g}" if len(centres) > 1 else "")


def name_channels(channels: Sequence[str]) -> str:
    """Write ``the channels O1 and O2``."""
    return f"the channel{'s' * (len(channels) > 1)} {listed(channels)}"


def name_bands(layout: SpectralLayout, chosen: Sequence[float]) -> str:
    """Write band centres with neighbours joined, such as ``the bands at 4–6 and 10 Hz``."""
    centres = np.unique(layout.frequencies[layout.spectral])
    ranges = [_span(centres[run]) for run in _runs(np.isin(centres, chosen))]
    return f"the band{'s' * (len(chosen) > 1)} at {listed(ranges)} Hz"
