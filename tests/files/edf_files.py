"""Small EDF files for tests, written by edfio and then edited as bytes."""

import edfio
import numpy as np


def noise(seconds=10, rate=128, seed=0):
    return np.random.default_rng(seed).normal(0, 20, round(seconds * rate))


def signal(label, data=None, rate=128, unit="uV", reach=200, kind=edfio.EdfSignal):
    data = noise(rate=rate) if data is None else data
    return kind(data, rate, label=label, physical_dimension=unit, physical_range=(-reach, reach))


def write(path, signals=None, **options):
    signals = [signal("EEG C3")] if signals is None else signals
    (edfio.Bdf if path.suffix == ".bdf" else edfio.Edf)(signals, **options).write(path)
    return path


def edit(path, *replacements):
    content = path.read_bytes()
    for old, new in replacements:
        assert old in content and len(old) == len(new)
        content = content.replace(old, new)
    path.write_bytes(content)
    return path


def write_with_gap(path, kind=b"EDF+D"):
    """Twelve records of a second; the last two begin at 40 s instead of 10 s."""
    annotations = [edfio.EdfAnnotation(40.5, 1, "late")]
    write(path, [signal("C3", noise(12))], annotations=annotations)
    stamps = [(b"+10\x14\x14", b"+40\x14\x14"), (b"+11\x14\x14", b"+41\x14\x14")]
    return edit(path, (b"EDF+C", kind), *stamps)
