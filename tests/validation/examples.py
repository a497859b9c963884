"""Small constructed data sets."""

import numpy as np

from lvqkit.validation import LabelledData


def blobs(n_rows=120, n_features=4, n_classes=2, distance=3.0, n_subjects=None, seed=0):
    """Gaussian classes that differ along the first feature."""
    X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    codes = np.arange(n_rows) % n_classes
    X[:, 0] += distance * codes
    subjects = None if n_subjects is None else np.arange(n_rows) * n_subjects // n_rows
    return LabelledData.of(X, np.array(list("abcde"))[codes], subjects=subjects)


def fingerprints(n_subjects=40, n_each=6, seed=0):
    """Subjects that are easy to recognise, each with one label that has no other meaning."""
    random = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(n_subjects), n_each)
    X = 5 * random.normal(size=(n_subjects, 8))[subjects] + random.normal(size=(len(subjects), 8))
    return LabelledData.of(X, subjects % 2, subjects=subjects)


def windows(step, length=8.0, n_recordings=4, n_each=100, seed=0):
    """Sliding windows of noise, with labels that change every ten windows."""
    n_rows = n_recordings * n_each
    return LabelledData.of(
        np.random.default_rng(seed).normal(size=(n_rows, 3)),
        np.arange(n_rows) // 10 % 2,
        recordings=np.repeat(np.arange(n_recordings), n_each),
        onsets=np.tile(step * np.arange(n_each), n_recordings),
        segment_length=length,
    )
