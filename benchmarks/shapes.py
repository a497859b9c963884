"""The prototype models on shapes that nothing was tuned to, on one thread.

Euclidean LVQ has an allowance: twice the matrix product, 0.6 µs a row, 1 ms a call, and one pass
of scikit-learn's `check_array` to validate and convert the input.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_classification
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

import lvqkit
from benchmarks.harness import (
    Row,
    best_times,
    matrix_product,
    paper_sized,
    peak_megabytes,
    standardised,
    table,
)

EUCLIDEAN = ("LVQ1", "OLVQ1", "LVQ2", "LVQ21", "LVQ3", "OLVQ3", "GLVQ")
OTHERS = ("RLVQ", "DSLVQ", "GRLVQ", "GMLVQ", "LGRLVQ", "LGMLVQ", "GCSClassifier", "SOMClassifier")


def constructed(n_rows, n_features):
    X, y = make_classification(
        n_rows, n_features, n_informative=8, n_clusters_per_class=8, random_state=0
    )
    return X.astype(np.float32), y


def shapes():
    """Each shape's name, X, y and number of prototypes."""
    X, y = paper_sized()
    letters, labels = table("letter", "lettr")
    yield "iris", *load_iris(return_X_y=True), "auto"
    yield "100,000 × 10", *constructed(100_000, 10), "auto"
    yield "1,500 × 3,000", *constructed(1500, 3000), "auto"
    yield "26 classes", standardised(letters), labels, "auto"
    yield "2 prototypes", X, y, 2
    yield "2,500 prototypes", X, y, 2500
    yield "float64 frame", pd.DataFrame(X.astype(float)).add_prefix("x"), y, 500
    yield "column-major", np.asfortranarray(X), y, 500
    yield "80,000 × 315", *constructed(80_000, 315), 500


def searched_rows(model, X):
    """How many nearest-prototype searches a fit made."""
    if isinstance(model, lvqkit.GCSClassifier):
        return model.steps_per_unit * len(model.units_) // 2 + len(X)  # it grows from 3 units
    if isinstance(model, lvqkit.SOMClassifier):
        return 13 * len(X)
    settling = max(30 * len(model.prototypes_), 500)  # the windowed rules start with OLVQ1
    return model.n_steps_ + settling * (hasattr(model, "window") and not hasattr(model, "solver"))


def measure(name, shape, X, y, n_prototypes):
    model = getattr(lvqkit, name)(n_prototypes, random_state=0).fit(X, y)
    size = getattr(model, "units_", model.prototypes_).shape
    jobs = {
        "fit": (partial(model.fit, X, y), X, searched_rows(model, X)),
        "predict": (partial(model.predict, X), X, len(X)),
        "one row": (partial(model.predict, X[:1]), X[:1], 1),
    }
    for job, (function, given, n_rows) in jobs.items():
        validate = partial(check_array, given, order="C")
        timed = min(n_rows, 20_000)  # the product's time is linear in the rows
        ours, product, validation = best_times(
            function, matrix_product(timed, *size), validate, repeats=9, budget=0.4, warm_up=False
        )
        product *= n_rows / timed
        allowance = 2 * product + 0.6e-6 * n_rows + 1e-3 + validation
        megabytes = peak_megabytes(function) if name in ("OLVQ1", "LGMLVQ") else None
        yield Row(f"{name} {job}, {shape}", ours, "allowance", allowance, megabytes)


def sweep(names):
    with threadpool_limits(1):
        for shape in shapes():
            for name in names:
                yield from measure(name, *shape)


def euclidean():
    return sweep(EUCLIDEAN)


def others():
    """These do more than a search, so the allowance is only their yardstick."""
    return sweep(OTHERS)


def k_means():
    """Beside the bare clustering and assignment of scikit-learn, which it is built on."""
    with threadpool_limits(1):
        for shape, X, y, n_prototypes in shapes():
            model = lvqkit.KMeansClassifier(n_prototypes, random_state=0).fit(X, y)
            peer = KMeans(len(model.units_), init="random", n_init=1, max_iter=30, random_state=0)
            for job, call in {
                "fit": lambda estimator, X=X, y=y: estimator.fit(X, y),
                "predict": lambda estimator, X=X: estimator.predict(X),
            }.items():
                times = best_times(
                    partial(call, model), partial(call, peer), budget=0.4, warm_up=False
                )
                yield Row(f"KMeansClassifier {job}, {shape}", times[0], "KMeans", times[1])


def rows():
    for part in (euclidean, others, k_means):
        yield from part()
