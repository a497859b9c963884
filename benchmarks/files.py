"""Reading recordings, reading and writing tables, and a small `predict`, on simulated data."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import edfio
import mne
import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_times, peak_megabytes, run_process
from lvqkit import OLVQ1, save
from lvqkit.files.feature_tables import FeatureTable, read_feature_table
from lvqkit.files.recordings import open_recording
from lvqkit.files.table_writing import write_table

RATE, CHUNK_SECONDS = 256, 400
PICKED = [f"E{number}" for number in range(3, 30, 3)]


def write_recording(path, hours):
    """32 channels: one minute of noise, repeated."""
    signal_class, file_class = edfio.EdfSignal, edfio.Edf
    if path.suffix == ".bdf":
        signal_class, file_class = edfio.BdfSignal, edfio.Bdf
    noise = np.random.default_rng(0).normal(0, 20, (32, 60 * RATE))
    signals = [
        signal_class(row, RATE, label=f"E{number}", physical_dimension="uV")
        for number, row in enumerate(noise, start=1)
    ]
    content = bytearray(file_class(signals).to_bytes())
    content[236:244] = b"%-8d" % (hours * 3600)
    with path.open("wb") as file:
        file.write(content[: 33 * 256])
        file.writelines([content[33 * 256 :]] * (hours * 60))


def stream(path):
    recording = open_recording(path)
    channels = [recording.channel(name) for name in PICKED]
    for start in range(0, round(recording.duration), CHUNK_SECONDS):
        recording.read(channels, start, CHUNK_SECONDS * RATE)


def with_edfio(path):
    recording = (edfio.read_bdf if path.suffix == ".bdf" else edfio.read_edf)(path)
    return [recording.get_signal(name).data.size for name in PICKED]


def with_mne(path):
    return mne.io.read_raw(path, include=PICKED, preload=True, verbose="error")


def recording_rows(folder):
    for name, hours in (("night.edf", 8), ("hour.bdf", 1)):
        write_recording(path := folder / name, hours)
        calls = [partial(function, path) for function in (stream, with_edfio, with_mne)]
        ours, *peers = best_times(*calls, repeats=2, budget=2, warm_up=False)
        job = f"Read 9 of 32 channels, {hours} h of {path.suffix[1:].upper()}"
        for peer, seconds in zip(("edfio", "MNE"), peers, strict=True):
            yield Row(job, ours, peer, seconds, peak_megabytes(calls[0]))


def feature_frame(n_rows, n_features):
    X = np.random.default_rng(0).standard_normal((n_rows, n_features), np.float32)
    names = [f"x{number}" for number in range(n_features)]
    return FeatureTable(X, names, np.where(X[:, 0] > 0, "open", "closed")).to_frame()


def table_rows(folder):
    path = folder / "table.csv"
    for shape in ((3000, 315), (100_000, 315), (1500, 3000)):
        frame, size = feature_frame(*shape), "{:,} × {:,}".format(*shape)
        write_table(frame, path)
        calls = partial(read_feature_table, path), partial(pd.read_csv, path)
        ours, peer = best_times(*calls, repeats=3, budget=2, warm_up=False)
        yield Row(f"Read a table of {size}", ours, "pandas.read_csv, unchecked", peer)
    frame = feature_frame(3000, 315)
    ours, peer = best_times(
        partial(write_table, frame, path), partial(frame.to_csv, path), budget=1
    )
    yield Row("Write a table of 3,000 × 315", ours, "DataFrame.to_csv", peer)


def predict_row(folder):
    frame = feature_frame(100, 315)
    write_table(frame, folder / "rows.csv")
    save(OLVQ1().fit(frame.drop(columns="label"), frame["label"]), folder / "model.lvq")
    command = [Path(sys.executable).with_name("lvqkit"), "predict", "model.lvq", "rows.csv"]
    imports = [sys.executable, "-c", "import numba, pandas, sklearn.preprocessing, typer"]
    ours = min(run_process(*command, "--out", "out.csv", cwd=folder) for _ in range(3))
    floor = min(run_process(*imports) for _ in range(3))
    return Row(
        "lvqkit predict, 100 × 315", ours[0], "importing its dependencies", floor[0], ours[1]
    )


def rows():
    with tempfile.TemporaryDirectory() as name:
        yield from recording_rows(Path(name))
        yield from table_rows(Path(name))
        yield predict_row(Path(name))
