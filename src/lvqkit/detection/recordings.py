"""A recording's channels on their true time axis, and the events in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lvqkit.detection.detector import Detector
from lvqkit.detection.results import Detections
from lvqkit.detection.stream import PIECE_SECONDS, StreamingDetector
from lvqkit.detection.windows import Rows, WindowRecipe
from lvqkit.files.recordings import Channel, Recording, open_recording
from lvqkit.runtime.errors import InputError
from lvqkit.signals.bands import check_bands


def find_channels(
    recording: Recording, recipe: WindowRecipe, unit: str | None = None
) -> list[Channel]:
    """The recipe's channels in a recording, each at a rate that covers the bands.

    The two parts of each derived channel follow, as their difference would hide a fault of one.
    """
    channels = [recording.channel(name, unit or recipe.unit) for name in recipe.channels]
    for channel in channels:
        try:
            check_bands(recipe.bands, channel.rate)
        except InputError as error:
            raise InputError(f"{recording.name}, channel {channel.label!r}: {error}") from None
    return channels + [part for channel in channels for part in channel.parts]


def read_between(channels: Sequence[Channel], start: float, stop: float) -> list[Rows]:
    """Each channel's samples between two times, with NaN where the recording has a gap."""
    signals: dict[int, Rows] = {}
    for rate in {channel.rate for channel in channels}:
        group = {index: c for index, c in enumerate(channels) if c.rate == rate}
        samples = _read_one_rate(list(group.values()), round(start * rate), round(stop * rate))
        signals.update(zip(group, samples, strict=True))
    return [signals[index] for index in range(len(channels))]


def _read_one_rate(channels: Sequence[Channel], first: int, end: int) -> Rows:
    recording, rate = channels[0].recording, channels[0].rate
    pieces: list[Any] = []
    done = first
    for begin, finish in recording.spans:
        offset = round(begin * rate)
        low, high = max(done, offset), min(end, offset + int((finish - begin) * rate + 1e-3))
        if low < high:
            pieces += [np.full((len(channels), low - done), np.nan, np.float32)] * (low > done)
            pieces.append(recording.read(channels, begin + (low - offset) / rate, high - low))
            done = high
    if done < end or not pieces:
        pieces.append(np.full((len(channels), end - done), np.nan, np.float32))
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)


def read_chunks(channels: Sequence[Channel]) -> Iterator[list[Rows]]:
    """A whole recording, in pieces of bounded size."""
    duration = channels[0].recording.duration
    seconds = max(1, min(PIECE_SECONDS, int(4e6 / sum(channel.rate for channel in channels))))
    for start in range(0, max(1, int(np.ceil(duration))), seconds):
        yield read_between(channels, start, min(start + seconds, duration))


def detect_events(detector: Detector, source: object, *, unit: str | None = None) -> Detections:
    """Find the events in a recording of any length.

    Parameters
    ----------
    detector : Detector
    source : path, Recording or mne.io.Raw
        It holds the detector's channels, in any order and at any rates that cover the bands.
    unit : str, optional
        Stands in where the recording's unit is blank or unknown.
    """
    recording = open_recording(source, detector.recipe.rate)
    channels = find_channels(recording, detector.recipe, unit)
    stream = StreamingDetector(detector, [c.rate for c in channels], [c.limits for c in channels])
    for chunk in read_chunks(channels):
        stream.push(chunk)
    return stream.finish(Path(recording.name).name)
