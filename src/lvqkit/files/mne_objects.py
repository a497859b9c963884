"""MNE's `Raw` and `Epochs` objects, and the file formats that MNE reads."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lvqkit.files.signals import ArrayRecording, Recording, Samples, Signal, Source, events_frame
from lvqkit.runtime.errors import InputError, require_extra

MNE_SUFFIXES = (".vhdr", ".set", ".fif", ".fif.gz")
# What MNE calls the places where a recording was paused, cut or joined.
_BREAKS = ("bad_acq_skip", "bad boundary", "edge boundary", "boundary", "new segment")
_FIFF_UNITS = {107: "V", 1: "m", 102: "N"}


@contextmanager
def _reading_with_mne(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # MNE's readers fail on damaged files with errors of any type
        raise InputError(f"{name}: MNE cannot read the recording ({error}).") from None


def _units(info: Any) -> list[str]:
    return [_FIFF_UNITS.get(channel["unit"], "") for channel in info["chs"]]


def open_with_mne(path: Path) -> Recording:
    """Open a BrainVision, EEGLAB or FIF file."""
    mne = require_extra("mne", "mne", f"Reading {path.name}")
    with _reading_with_mne(str(path)):
        if path.name.lower().removesuffix(".gz").endswith(("-epo.fif", "_epo.fif")):
            source = mne.read_epochs(path, verbose="error")
        else:
            source = mne.io.read_raw(path, verbose="error")
    return from_mne(source, str(path))


def from_mne(source: Any, name: str) -> Recording:
    """Wrap a `Raw` or an `Epochs` object."""
    return (EpochsRecording if hasattr(source, "event_id") else RawRecording)(source, name)


class RawRecording(Recording):
    """A `Raw` object, loaded or not. Its spans end where it was paused, cut or joined."""

    def __init__(self, raw: Any, name: str) -> None:
        self.name, self.notes, self._raw = name, [], raw
        rate = float(raw.info["sfreq"])
        self.signals = [
            Signal(label, rate, unit)
            for label, unit in zip(raw.ch_names, _units(raw.info), strict=True)
        ]
        events = self.annotations
        breaks = events[events["trial_type"].str.lower().str.startswith(_BREAKS)]
        skips = breaks[breaks["trial_type"].str.lower() == "bad_acq_skip"]
        times = [*breaks["onset"], *(skips["onset"] + skips["duration"])]
        inside = {round(time * rate) for time in times if 0 < round(time * rate) < raw.n_times}
        edges = [0, *sorted(inside), int(raw.n_times)]
        self.spans = [(start / rate, stop / rate) for start, stop in pairwise(edges)]
        if inside:
            self.notes.append(
                f"the recording was paused, cut or joined in {len(inside)} places; "
                "its times count the stored samples, as in MNE"
            )
        if raw.info["meas_date"] is not None:
            delay = datetime.timedelta(seconds=raw.first_time)
            self.start_time = (raw.info["meas_date"] + delay).time()

    @property
    def annotations(self) -> pd.DataFrame:
        """The object's annotations, in seconds from its first sample."""
        marks = self._raw.annotations
        onsets = marks.onset - self._raw.first_time
        return events_frame(onsets, marks.duration, [str(text) for text in marks.description])

    def _get(self, picks: Sequence[int], first: int, count: int) -> NDArray[np.float64]:
        with _reading_with_mne(self.name):
            return np.asarray(self._raw.get_data(picks, first, first + count, verbose="error"))

    def _fill(self, out: Samples, sources: Sequence[Source], first: int) -> None:
        picks = sorted({source.position for source in sources})
        data = self._get(picks, first, out.shape[1])
        for row, (position, factor) in zip(out, sources, strict=True):
            np.multiply(data[picks.index(position)], factor, out=row)

    def _stored_blocks(self) -> Iterator[NDArray[Any]]:
        picks = list(range(len(self.signals)))
        step = 2**21 // len(picks) + 1
        for first in range(0, self._raw.n_times, step):
            yield self._get(picks, first, step)


def _overlap(epochs: Any) -> bool:
    # Events count the samples of the recording, whose rate outlives resampling only here.
    rate = getattr(epochs, "_raw_sfreq", epochs.info["sfreq"])
    closest = np.diff(np.sort(epochs.events[:, 0])).min(initial=np.iinfo(np.int32).max)
    is_numbered = closest == 1  # epochs made from an array have numbers instead of times
    return not is_numbered and bool(closest < round((epochs.tmax - epochs.tmin) * rate))


class EpochsRecording(ArrayRecording):
    """An `Epochs` object laid end to end: each epoch is a span, and an event of its type."""

    def __init__(self, epochs: Any, name: str) -> None:
        with _reading_with_mne(name):
            data = epochs.get_data(verbose="error")
        count, n_signals, length = data.shape
        if count == 0 or _overlap(epochs):
            raise InputError(
                f"{name}: there are no epochs, or they overlap, so that the same samples could "
                "serve for training and for testing. Give the continuous recording instead."
            )
        rate = float(epochs.info["sfreq"])
        joined = data.transpose(1, 0, 2).reshape(n_signals, -1)
        super().__init__(joined, rate, epochs.ch_names, _units(epochs.info), name)
        self.spans = list(pairwise(index * length / rate for index in range(count + 1)))
        names = {code: text for text, code in epochs.event_id.items()}
        self._types = [names[code] for code in epochs.events[:, 2]]

    @property
    def annotations(self) -> pd.DataFrame:
        """One event per epoch."""
        starts, stops = np.transpose(self.spans)
        return events_frame(starts, stops - starts, self._types)
