"""What all benchmarks share: clocks, memory, the result row and the data."""

import os
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("LVQKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass
class Row:
    """lvqkit's time for a job, and that of a peer or a floor."""

    job: str
    seconds: float
    reference: str
    reference_seconds: float
    megabytes: float | None = None
    note: str = ""

    @property
    def ratio(self):
        """Below 1, lvqkit is the faster."""
        return self.seconds / self.reference_seconds


def best_times(*functions, repeats=5, budget=4.0, warm_up=True):
    """Each function's least time. They take turns, so that noise falls on all alike."""
    for function in functions if warm_up else ():
        function()
    best = [np.inf] * len(functions)
    deadline = time.perf_counter() + budget
    for _ in range(repeats):
        for index, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[index] = min(best[index], time.perf_counter() - start)
        if time.perf_counter() > deadline:
            break
    return best


def matrix_product(n_rows, n_prototypes, n_features):
    """The floor of a search: a function that does its bare float32 product, and nothing else.

    The rows go in blocks, whose results stay in cache, which is faster than all at once.
    """
    rng = np.random.default_rng(0)
    block = min(n_rows, 1000)
    X = rng.standard_normal((block, n_features), np.float32)
    W = rng.standard_normal((n_prototypes, n_features), np.float32)
    products = np.empty((block, n_prototypes), np.float32)

    def multiply():
        for start in range(0, n_rows, block):
            size = min(block, n_rows - start)
            np.matmul(X[:size], W.T, out=products[:size])

    return multiply


def peak_megabytes(function):
    """The most memory that a call holds at once, beyond what was held before."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


# A child's peak starts at its parent's size, so a small process stands between the two.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_process(*command, cwd=None):
    """The seconds and the peak resident megabytes of a command."""
    command = [sys.executable, "-c", _MEASURE, *map(str, command)]
    seconds, peak = subprocess.check_output(command, cwd=cwd).split()
    return float(seconds), float(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@cache
def eyes(hop=8.0):
    """X (315 band powers of 8 s segments every `hop` s), y and subjects of the eyes study.

    A hop of 8 gives 2,956 rows; 2.875 gives 8,154, the size of the papers' training parts.
    """
    import edfio
    import pandas as pd
    from scipy.fft import rfft
    from scipy.signal.windows import hann

    window = hann(1024, sym=False)
    parts, labels, subjects = [], [], []
    for row in pd.read_csv(DATA / "eyes" / "recordings.csv").itertuples():
        signals = np.array([s.data for s in edfio.read_edf(DATA / "eyes" / row.file).signals])
        segments = np.lib.stride_tricks.sliding_window_view(signals, 1024, axis=1)
        segments = segments[:, :: round(hop * 128)].transpose(1, 0, 2)
        segments = segments[np.ptp(segments.reshape(-1, 9, 8, 128), axis=3).all(axis=(1, 2))]
        spectra = rfft((segments - segments.mean(axis=2, keepdims=True)) * window)[..., 4:284]
        power = np.log10(np.abs(spectra) ** 2 / (64 * window @ window))
        parts.append(power.reshape(-1, 315, 8).mean(axis=2))
        labels += [row.label] * len(segments)
        subjects += [row.subject] * len(segments)
    return np.vstack(parts), np.array(labels), np.array(subjects)


def paper_sized(dtype=np.float32):
    """Standardised X of 8,000 × 315 from overlapping segments, and y as 0 and 1."""
    X, y, _ = eyes(2.875)
    rows = np.random.default_rng(0).permutation(len(X))[:8000]
    return standardised(X[rows]).astype(dtype), (y[rows] == "closed").astype(int)


@cache
def table(name, label):
    """X and y of one of the reference tables."""
    import pandas as pd

    frame = pd.read_csv(DATA / "tables" / f"{name}.csv.gz")
    return frame.drop(columns=label).to_numpy(float), frame[label].to_numpy()
