"""Detection on 8 hours of 9 simulated channels, against SciPy's periodogram and scikit-learn.

The peer reads the file and gets a probability for the same windows and bands. lvqkit also checks
for artefacts, averages, calibrates, and forms and explains the events.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import edfio
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import periodogram
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import Row, best_times, run_process
from lvqkit.datasets import simulate_driving
from lvqkit.detection import StreamingDetector, detect_events, read_event_study, train_detector
from lvqkit.detection.selection import Trial
from lvqkit.detection.windows import HOP
from lvqkit.runtime.parallel import one_blas_thread
from lvqkit.study import load_study
from lvqkit.workflows.train import train

RATE = 128


def repeated(source, target, hours):
    """An EDF file that repeats the data records of another."""
    content = source.read_bytes()
    size, records = int(content[184:192]), int(content[236:244])
    copies = round(hours * 3600 / (records * float(content[244:252])))
    with target.open("wb") as file:
        file.write(content[:236] + f"{records * copies:<8}".encode() + content[244:size])
        file.writelines([content[size:]] * copies)
    return target


def peer(path, detector, classifier):
    signals = np.array([signal.data for signal in edfio.read_edf(path).signals], dtype=np.float32)
    windows = sliding_window_view(signals, round(detector.window * RATE), axis=1)
    windows = windows[:, :: round(HOP * RATE)].transpose(1, 0, 2)
    scores = []
    for start in range(0, len(windows), 1000):
        f, power = periodogram(windows[start : start + 1000], RATE, "hann")
        edges = np.searchsorted(f, [low for low, _ in detector.recipe.bands])
        stop = np.searchsorted(f, detector.recipe.bands[-1][1])
        sums = np.add.reduceat(np.log10(power[..., :stop]), edges, axis=2)
        bands = sums / np.diff([*edges, stop])
        scores.append(classifier.decision_function(bands.reshape(len(bands), -1)))
    return np.concatenate(scores)


def stream(detector, samples):
    running = StreamingDetector(detector, RATE)
    for chunk in np.split(samples, samples.shape[1] // 8, axis=1):
        running.push(chunk)


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulated = simulate_driving(folder / "study", n_subjects=5, minutes=20, rate=RATE)
        model, night = folder / "model.lvq", repeated(simulated.new_recording, folder / "8.edf", 8)
        default = train(simulated.path, model, validate=False, tune=False).detector
        study = read_event_study(load_study(simulated.path))
        for detector, classifier in [
            (default, LogisticRegression(max_iter=1000)),
            (train_detector(study, "svm-rbf", tune=False), SVC()),
        ]:
            examples = Trial(study.recordings, detector.window, detector.context).examples(0)
            fitted = make_pipeline(StandardScaler(), classifier).fit(examples.X, examples.y)
            with one_blas_thread():
                ours, theirs = best_times(
                    partial(detect_events, detector, night), partial(peer, night, detector, fitted)
                )
            against = f"periodogram + {type(classifier).__name__}"
            yield Row(f"detect_events, 8 h × 9, {detector.method}", ours, against, theirs)

        samples = np.random.default_rng(0).normal(size=(9, 120 * RATE))
        (seconds,) = best_times(partial(stream, default, samples))
        yield Row("streaming in chunks of 8 samples", seconds, "the signal's length", 120)

        floor, _ = run_process(sys.executable, "-c", "import numba, pandas, sklearn.base")
        for hours, options in (8, []), (8, ["--no-page"]), (80, ["--no-page"]):
            path = repeated(simulated.new_recording, folder / "night.edf", hours)
            command = "detect", model, path, "--out", folder / "events.tsv", "--quiet", *options
            seconds, megabytes = run_process(Path(sys.executable).with_name("lvqkit"), *command)
            job = " ".join([f"lvqkit detect, {hours} h × 9", *options])
            yield Row(job, seconds, "importing its libraries", floor, megabytes)
