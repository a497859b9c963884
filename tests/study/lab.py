"""Small studies for tests, written as a lab would have them."""

import datetime

import edfio
import numpy as np

from lvqkit.study import build_features, load_study

RATE = 128


def noise(seed=0, seconds=40, channels=2, rate=RATE):
    return np.random.default_rng(seed).normal(0, 20, (channels, seconds * rate))


def write_edf(path, data, labels=("EEG C3", "EEG O1"), unit="uV", scale=1.0, **header):
    rates = header.pop("rates", [RATE] * len(labels))
    signals = [
        edfio.EdfSignal(
            row * scale,
            rate,
            label=label,
            physical_dimension=unit,
            physical_range=(-500 * scale, 500 * scale),
        )
        for row, rate, label in zip(data, rates, labels, strict=True)
    ]
    edfio.Edf(signals, **({"starttime": datetime.time(23, 59)} | header)).write(path)
    return path


def write_with_gap(path, data, at, pause):
    """EDF+D that pauses for `pause` seconds before second `at`; both ends have equal digits."""
    write_edf(path, data, annotations=[])
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    for second in reversed(range(at, data.shape[1] // RATE)):
        content = content.replace(b"+%d\x14\x14" % second, b"+%d\x14\x14" % (second + pause))
    path.write_bytes(content)


def write_study(folder, manifest, settings=""):
    (folder / "recordings.csv").write_text(manifest, encoding="utf-8")
    path = folder / "study.toml"
    path.write_text(f'recordings = "recordings.csv"\n{settings}', encoding="utf-8")
    return path


def build(folder, settings="", manifest="file,subject,label\na.edf,s1,open\n"):
    return build_features(load_study(write_study(folder, manifest, settings)), n_jobs=1)
