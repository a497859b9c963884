"""Data and references that the SVM's tests share."""

import numpy as np
from sklearn.svm import SVC


def blobs(n=120, n_features=4, n_classes=2, seed=0, spread=1.0):
    """Overlapping Gaussian classes of unequal size."""
    rng = np.random.default_rng(seed)
    shares = np.arange(n_classes) + 2.0
    y = rng.choice(n_classes, n, p=shares / shares.sum())
    centres = rng.normal(size=(n_classes, n_features)) * spread
    return centres[y] + rng.normal(size=(n, n_features)), y


def refitted_decisions(X, y, samples=None, sample_weight=None, **settings):
    """Leave-one-out by brute force, with LIBSVM."""
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    decisions, predictions = [], []
    for sample in range(len(X)) if samples is None else samples:
        others = np.arange(len(X)) != sample
        model = SVC(tol=1e-6, **settings).fit(X[others], y[others], weights[others])
        decisions.append(model.decision_function(X[[sample]])[0])
        predictions.append(model.predict(X[[sample]])[0])
    return np.array(decisions), np.array(predictions)
