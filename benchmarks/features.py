"""Band powers against SciPy, Burg against statsmodels, and a night's EDF against MNE."""

import inspect
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import edfio
import numpy as np
from scipy.signal import lfilter, periodogram

from benchmarks.harness import Row, best_times, run_process
from lvqkit.signals import band_powers, burg
from lvqkit.study import build_features, load_study

RATE = 256
USED = ["Fp1", "Fp2", "F7", "F8", "C3", "C4", "Cz", "O1", "O2"]
# Ten times the length needs 5 GB of disk.
HOURS = (8, 80) if os.environ.get("LVQKIT_LARGE") else (8,)


def rows():
    yield from spectra()
    yield from autoregression()
    yield from nights()


def nights():
    for hours in HOURS:
        with tempfile.TemporaryDirectory() as folder:
            yield from _night(Path(folder), hours)


def _noise(*shape):
    return lfilter([10], [1, -0.9], np.random.default_rng(0).normal(size=shape))


def spectra():
    for count, seconds, rate, offset, dtype in [
        (1000, 8, 128, 0, np.float64),
        (1000, 8, 128, 1e6, np.float64),
        (1000, 8, 128, 0, np.float32),
        (40, 8, 128, 0, np.float64),
        (500, 6, 200, 0, np.float64),
        (200, 8, 500, 0, np.float64),
        (4000, 2, 128, 0, np.float64),
    ]:
        x = (_noise(count, 9, seconds * rate) + offset).astype(dtype)
        ours, theirs = best_times(
            lambda x=x, rate=rate: band_powers(x, rate),
            lambda x=x, rate=rate: periodogram(x, rate, "hann"),
            budget=1,
        )
        power = periodogram(x.astype(np.float64), rate, "hann")[1]
        logs = np.log10(power[..., seconds // 2 :][..., : 35 * seconds])
        error = np.abs(band_powers(x, rate) - logs.reshape(count, 9, 35, -1).mean(axis=3)).max()
        job = f"band powers, {count:,} × 9 × {seconds} s at {rate} Hz, {dtype.__name__}"
        job += f", offset {offset:g}" if offset else ""
        yield Row(job, ours, "scipy.signal.periodogram", theirs, note=f"differs by {error:.0e}")


def autoregression():
    from statsmodels.regression.linear_model import burg as reference

    for count, length in (400, 1500), (40, 60_000):
        x = _noise(count, length)
        ours, theirs = best_times(
            lambda x=x: burg(x, 20), lambda x=x: [reference(row, 20) for row in x], budget=1
        )
        error = np.abs(burg(x, 20)[0] - [reference(row, 20)[0] for row in x]).max()
        job = f"Burg, order 20, {count} × {length:,}"
        yield Row(job, ours, "statsmodels", theirs, note=f"differs by {error:.0e}")


def _write_night(folder, hours):
    """Ten minutes of 32 channels, repeated."""
    labels = [f"X{number}" for number in range(32)]
    labels[2:29:3] = USED
    signals = [
        edfio.EdfSignal(row, RATE, label=label, physical_dimension="uV", physical_range=(-500, 500))
        for label, row in zip(labels, _noise(32, 600 * RATE), strict=True)
    ]
    content = edfio.Edf(signals).to_bytes()
    header, records = bytearray(content[: 256 * 33]), content[256 * 33 :]
    header[236:244] = b"%-8d" % (3600 * hours)
    with (folder / "night.edf").open("wb") as file:
        file.writelines([header, *[records] * (6 * hours)])
        os.fsync(file.fileno())
    (folder / "recordings.csv").write_text("file,subject,label\nnight.edf,s1,awake\n")
    (folder / "study.toml").write_text(f'recordings = "recordings.csv"\nchannels = {USED}\n')


def _with_mne(path, channels, rate):
    import mne
    import numpy as np

    data = mne.io.read_raw_edf(path, include=channels, verbose="error").get_data(units="uV")
    power, _ = mne.time_frequency.psd_array_welch(
        data.reshape(len(channels), -1, 8 * rate),
        *(rate, 0.5, 35.4, 8 * rate),
        window="hann",
        verbose="error",
    )
    logs = np.log10(power).reshape(len(channels), -1, 35, 8).mean(axis=3)
    return logs.transpose(1, 0, 2).reshape(-1, 35 * len(channels))


def _night(folder, hours):
    _write_night(folder, hours)
    study, job = folder / "study.toml", f"{hours} h, 32-channel EDF to 315 features"

    def empty_cache():
        return patch.dict(os.environ, LVQKIT_CACHE=tempfile.mkdtemp(dir=folder))

    def ours():
        with empty_cache():
            return build_features(load_study(study)).table.X

    def read_only():
        with (folder / "night.edf").open("rb", buffering=0) as file:
            buffer = bytearray(2**20)
            while file.readinto(buffer):
                pass

    def whole_command():
        program = Path(sys.executable).with_name("lvqkit")
        with empty_cache():
            return run_process(program, "features", study, "--out", folder / "table.csv")

    command = min(whole_command(), whole_command())
    if hours > 8:  # MNE would need more memory than most machines have
        seconds, floor = best_times(ours, read_only, repeats=2, warm_up=False)
        yield Row(job, seconds, "reading the file", floor)
        yield Row(f"{job}, whole command", command[0], "reading the file", floor, command[1])
        return
    arguments = (str(folder / "night.edf"), USED, RATE)
    error = np.abs(ours() - _with_mne(*arguments)).max()
    seconds, theirs = best_times(ours, lambda: _with_mne(*arguments), repeats=3, warm_up=False)
    yield Row(job, seconds, "MNE", theirs, note=f"differs by {error:.0e}")
    script = f"{inspect.getsource(_with_mne)}\n_with_mne(*{arguments!r})"
    theirs, memory = min(run_process(sys.executable, "-c", script) for _ in range(2))
    note = f"MNE takes {memory:,.0f} MB and writes no table"
    yield Row(f"{job}, whole command", command[0], "MNE script", theirs, command[1], note)
