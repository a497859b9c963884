"""Noise in which events are bursts of 10 Hz on O1, as arrays and as a study of EDF files."""

import edfio
import numpy as np

RATE = 128
CHANNELS = ("C3", "O1")
EVENTS = np.array([(30, 34), (52, 59), (81, 84), (100, 106)], dtype=float)


def signals(seed, events=EVENTS, seconds=120):
    rng = np.random.default_rng(seed)
    times = np.arange(seconds * RATE) / RATE
    samples = rng.normal(size=(2, len(times)))
    for start, stop in events:
        burst = np.sin(2 * np.pi * rng.uniform(9.5, 10.5) * times)
        samples[1] += 1.5 * burst * ((times >= start) & (times < stop))
    return samples * rng.uniform(5, 20)


def write_edf(path, samples, rates=(RATE, RATE), labels=CHANNELS, unit="uV", **header):
    edf_signals = [
        edfio.EdfSignal(row, rate, label=label, physical_dimension=unit, physical_range=(-500, 500))
        for row, rate, label in zip(samples, rates, labels, strict=True)
    ]
    edfio.Edf(edf_signals, **header).write(path)
    return path


def write_events(path, events=EVENTS, kind="burst"):
    rows = [f"{start}\t{stop - start}\t{kind}\n" for start, stop in events]
    path.write_text("onset\tduration\ttrial_type\n" + "".join(rows))
    return path


def write_study(folder, subjects=4, features="baseline = [0, 20]", events=EVENTS):
    rows = ["file,subject,events"]
    for number in range(subjects):
        write_edf(folder / f"drive{number}.edf", signals(number))
        write_events(folder / f"drive{number}.tsv", events)
        rows.append(f"drive{number}.edf,person{number},drive{number}.tsv")
    (folder / "recordings.csv").write_text("\n".join(rows))
    settings = 'recordings = "recordings.csv"\npositive = "burst"\n[features]\nsegment = 4\n'
    (folder / "study.toml").write_text(settings + features)
    return folder / "study.toml"
