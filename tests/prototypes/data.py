"""Small constructed data sets."""

import numpy as np


def clouds(n=240, d=12, n_classes=3, gap=1.5, seed=0):
    """Gaussian classes that differ in their first `n_classes` features only."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n) % n_classes
    X = rng.normal(size=(n, d))
    X[np.arange(n), y % d] += gap
    return X, y


def squared_distances(X, W, relevances=1.0):
    return (relevances * (X[:, None].astype(float) - W) ** 2).sum(axis=2)
