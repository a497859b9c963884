"""Open a recording of any supported format."""

import os
from pathlib import Path

from lvqkit.files.edf import EdfRecording, is_edf
from lvqkit.files.mne_objects import MNE_SUFFIXES, from_mne, open_with_mne
from lvqkit.files.signals import Channel, Recording
from lvqkit.files.text_signals import TextRecording
from lvqkit.runtime.errors import InputError

__all__ = ["Channel", "Recording", "is_binary_recording", "open_recording"]

_COMPANIONS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def is_binary_recording(path: Path) -> bool:
    """Tell a file that can only be a recording from one that may be any kind of table."""
    return is_edf(path) or path.name.lower().endswith((*MNE_SUFFIXES, *_COMPANIONS))


def open_recording(source: object, rate: float | None = None) -> Recording:
    """Open a recording without loading its samples, where the format allows that.

    Parameters
    ----------
    source : path, mne.io.Raw, mne.Epochs or Recording
        EDF, EDF+, BDF, or a table of signals; with the extra `mne` also BrainVision
        (`.vhdr`), EEGLAB (`.set`) and FIF.
    rate : float, optional
        The sampling rate in Hz of a table that has no column of times.
    """
    if isinstance(source, Recording):
        return source
    if hasattr(source, "get_data") and hasattr(source, "info"):
        return from_mne(source, type(source).__name__)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A recording is a path, or MNE's Raw or Epochs; got {type(source).__name__}."
        )
    path = Path(source)
    if is_edf(path):
        recording = EdfRecording(path)
        if not recording.signals:
            raise InputError(
                f"{path} holds annotations and no signals. Give it as the events of a recording."
            )
        return recording
    if path.name.lower().endswith(MNE_SUFFIXES):
        return open_with_mne(path)
    if header := _COMPANIONS.get(path.suffix.lower()):
        raise InputError(
            f"{path} is only part of a recording. Name its {header} file instead, or export it "
            "as EDF."
        )
    return TextRecording(path, rate)
