"""The SVM beside scikit-learn-intelex, and beside scikit-learn's SVC where that is the faster.

`svm:paper`, `svm:shapes`, `svm:inputs`, `svm:kernels`, `svm:large` and `svm:large_search` run the
parts alone.
"""

import time
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from sklearnex.svm import SVC as IntelSVC

from benchmarks.harness import (
    Row,
    best_times,
    eyes,
    paper_sized,
    peak_megabytes,
    standardised,
    table,
)
from lvqkit.svm import SVM, search_grid, svm_leave_one_out

INTEL = "scikit-learn-intelex"
# Where scikit-learn's own SVC takes many times as long as intelex, it is left out.
INTEL_ONLY = {INTEL: IntelSVC}
BOTH = {**INTEL_ONLY, "scikit-learn": SVC}
SETTINGS = {"C": 2.04, "gamma": 0.00794}
GRID = {"gamma": 2.0 ** np.arange(-15, -2, 2), "C": 2.0 ** np.arange(-3, 10, 2)}


def once(function):
    """The seconds, the peak megabytes and the result of a call; a short one is timed untraced."""
    results, start = [], time.perf_counter()
    megabytes = peak_megabytes(lambda: results.append(function()))
    seconds = time.perf_counter() - start
    return seconds_of(function) if seconds < 10 else seconds, megabytes, results[0]


def seconds_of(function):
    return best_times(function, repeats=1, warm_up=False)[0]


@cache
def warm_up():
    X, y = paper_sized()
    for rows in (150, 1000, 2000):
        SVM(C=1000, gamma=1e-4).fit(X[:rows], y[:rows]).predict(X)
        svm_leave_one_out(SVM(), X[:rows], y[:rows])
        search_grid(SVM(), X[:rows], y[:rows], StratifiedKFold(2).split(X[:rows], y[:rows]), GRID)
    SVM(kernel="poly").fit(X[:rows], y[:rows]).predict(X)
    IntelSVC().fit(X[:rows], y[:rows]).predict(X)


def fit_and_predict(name, X, y, peers, settings, repeats):
    """Rows against the fastest of the peers at each job; then its fit's seconds."""
    models = [SVM(**settings), *(kind(**settings) for kind in peers.values())]
    queries, one = X[:8000], X[:1]
    jobs = {
        "fit": (lambda model: model.fit(X, y), repeats),
        f"predict {len(queries):,} rows": (lambda model: model.predict(queries), max(repeats, 2)),
        "predict 1 row": (lambda model: model.predict(one), 100),
    }
    for job, (function, count) in jobs.items():
        calls = [partial(function, model) for model in models]
        ours, *theirs = best_times(*calls, repeats=count, warm_up=False)
        row = Row(f"SVM {job}, {name}", ours, list(peers)[np.argmin(theirs)], min(theirs))
        if job == "fit":
            row.megabytes = peak_megabytes(calls[0])
            row.note, fit_seconds = f"{len(models[0].support_):,} support vectors", min(theirs)
        elif job != "predict 1 row":
            agreement = np.mean(models[0].predict(queries) == models[1].predict(queries))
            row.note = f"{agreement:.2%} agree"
        yield row
    return fit_seconds


def leave_one_out(name, X, y, fit_seconds):
    seconds, megabytes, result = once(lambda: svm_leave_one_out(SVM(**SETTINGS), X, y))
    note = f"error {result.error:.2%}; {result.n_refits:,} support vectors left out"
    job = f"SVM exact leave-one-out, {name}"
    return Row(job, seconds, f"one fit of {INTEL}", fit_seconds, megabytes, note)


def search(name, X, y, grid, cells=None):
    """With `cells`, the peer runs only those, each on one fold, and its time is extrapolated."""
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    seconds, megabytes, result = once(lambda: search_grid(SVM(), X, y, splits, grid))
    tasks = list(product(range(len(result.cells)), range(5)))
    chosen = tasks if cells is None else [(cell, index % 5) for index, cell in enumerate(cells)]
    differences = []

    def peer():
        for cell, split in chosen:
            train, test = splits[split]
            error = 1 - IntelSVC(**result.cells[cell]).fit(X[train], y[train]).score(
                X[test], y[test]
            )
            differences.append(abs(error - result.test_errors[cell, split]))

    theirs = seconds_of(peer) * len(tasks) / len(chosen)
    note = f"errors differ by at most {100 * max(differences):.2f} points"
    note += f"; {np.sum(~result.converged)} fits capped"
    if cells is not None:
        note += f"; peer extrapolated from {len(chosen)} of {len(tasks)} fits"
    job = f"SVM search {' × '.join(str(len(values)) for values in grid.values())} × 5 folds, {name}"
    return Row(job, seconds, INTEL, theirs, megabytes, note)


def latin_cells(*shifts):
    """Cells of the 7 × 7 grid that take each γ and each C equally often."""
    return [7 * gamma + (3 * gamma + shift) % 7 for shift in shifts for gamma in range(7)]


def paper():
    warm_up()
    X, y = paper_sized()
    for n, repeats, cells in ((300, 20, None), (8000, 4, latin_cells(0, 2, 4))):
        data = f"{n:,} × 315", X[:n], y[:n]
        fit_seconds = yield from fit_and_predict(*data, INTEL_ONLY, SETTINGS, repeats)
        yield leave_one_out(*data, fit_seconds)
        yield search(*data, GRID, cells)


def simulated(n, n_features):
    informative = min(n_features // 2 + 1, 30)
    X, y = make_classification(
        n,
        n_features,
        n_informative=informative,
        n_clusters_per_class=3,
        flip_y=0.03,
        random_state=1,
    )
    return f"simulated {n:,} × {n_features:,}", standardised(X).astype(np.float32), y


def shapes():
    warm_up()
    letters, labels = table("letter", "lettr")
    letters = standardised(letters[:16000]).astype(np.float32)
    yield from fit_and_predict("iris", *load_iris(return_X_y=True), BOTH, {}, 200)
    yield from fit_and_predict("letter, 26 classes", letters, labels[:16000], BOTH, {}, 1)
    yield from fit_and_predict(*simulated(1500, 3000), BOTH, {}, 3)
    yield from fit_and_predict(*simulated(100_000, 10), INTEL_ONLY, {}, 1)


def inputs():
    warm_up()
    X, y = paper_sized(np.float64)
    iris = load_iris(return_X_y=True, as_frame=True)
    yield from fit_and_predict("iris, data frame", *iris, BOTH, {}, 100)
    forms = {
        "float64": X,
        "float32, column-major": np.asfortranarray(X, np.float32),
        "float32, data frame": pd.DataFrame(X, dtype=np.float32).add_prefix("band"),
    }
    for form, samples in forms.items():
        yield from fit_and_predict(f"8,000 × 315, {form}", samples, y, INTEL_ONLY, SETTINGS, 2)


def kernels():
    warm_up()
    for kernel in ("linear", "poly"):
        iris = f"iris, {kernel}", *load_iris(return_X_y=True)
        yield from fit_and_predict(*iris, BOTH, {"kernel": kernel}, 100)
        settings = {"kernel": kernel, "C": 0.1 if kernel == "linear" else 1}
        name = f"8,000 × 315, {kernel}"
        yield from fit_and_predict(name, *paper_sized(), INTEL_ONLY, settings, 2)


def fifty_thousand():
    """Segments that overlap by 94%, so that no error on them says anything about new data."""
    X, y, _ = eyes(0.46)
    rows = np.random.default_rng(0).permutation(len(X))[:50_000]
    return "50,000 × 315", standardised(X[rows]).astype(np.float32), y[rows] == "closed"


def large():
    warm_up()
    data = fifty_thousand()
    fit_seconds = yield from fit_and_predict(*data, INTEL_ONLY, SETTINGS, 1)
    yield leave_one_out(*data, fit_seconds)


def large_search():
    warm_up()
    grid = {"gamma": GRID["gamma"][3:5], "C": GRID["C"][1:4]}
    yield search(*fifty_thousand(), grid, [0, 2, 4])


def rows():
    for part in (paper, shapes, inputs, kernels, large, large_search):
        yield from part()
