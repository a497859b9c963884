"""Checked training data, in the form that the trainers take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.multiclass import check_classification_targets


@dataclass
class TrainingSet:
    X: np.ndarray  # row-major float32 or float64
    y: np.ndarray  # positions in `classes`
    classes: np.ndarray
    weights: np.ndarray | None = None  # all above 0; None where they are equal
    kept: Any = Ellipsis  # indexes these rows among those of the set that they were taken from

    def subset(self, rows: np.ndarray) -> "TrainingSet":
        weights = None if self.weights is None else self.weights[rows]
        return TrainingSet(self.X[rows], self.y[rows], self.classes, weights, rows)

    def sample(self, size: int) -> np.ndarray:
        """About `size` row numbers, the same each time, spread over the data without a period."""
        if len(self.X) <= size:
            return np.arange(len(self.X))
        return (np.arange(size) * (5**0.5 - 1) / 2 % 1 * len(self.X)).astype(np.intp)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.y, minlength=len(self.classes))

    @cached_property
    def variances(self) -> np.ndarray:
        """Each feature's variance, roughly: what "auto" rates take as the data's scale."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.X[self.sample(256)].var(axis=0, dtype=float)

    @cached_property
    def frame(self) -> tuple[np.ndarray, float]:
        """A centre of the data, and the root of the features' mean variance."""
        centre = self.X[self.sample(256)].mean(axis=0, dtype=float).astype(self.X.dtype)
        return centre, float(np.sqrt(self.variances.mean())) or 1.0

    def in_float32(self) -> "TrainingSet":
        """A copy in the coordinates of `frame`."""
        return replace(self, X=to_float32(self.X, *self.frame))

    def check_scale(self) -> None:
        """Refuse data whose squared distances the number type cannot hold."""
        limits, rows = np.finfo(self.X.dtype), self.X[self.sample(16)]
        spread = float(np.abs(rows / 2 - rows[0] / 2).max()) * 2
        if spread and not 1e4 * limits.tiny**0.5 < spread < 1e-4 * limits.max**0.5:
            raise ValueError(
                f"The features differ by about {spread:.0e}, and {self.X.dtype} cannot hold such "
                "squared distances. Scale them first, for example with StandardScaler."
            )


def to_float32(X: np.ndarray, centre: np.ndarray, scale: float) -> np.ndarray:
    """(X − centre) / scale, which keeps its digits in float32 whatever X's offset and size."""
    result = np.empty(X.shape, np.float32)
    size = max(1, 2**16 // X.shape[1])
    for start in range(0, len(X), size):
        result[start : start + size] = (X[start : start + size] - centre) * (1 / scale)
    return result


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each label's position among them."""
    if y.dtype.kind in "fO" and not isinstance(y[0], str):
        check_classification_targets(y)
    if y.dtype != object:
        classes = np.unique(y)
        return classes, np.searchsorted(classes, y)
    encoder = LabelEncoder()  # hashes, where NumPy would sort objects
    positions = encoder.fit_transform(y)
    return encoder.classes_, positions.astype(np.intp)


def class_positions(labels: Any, classes: np.ndarray, source: str) -> np.ndarray:
    """Each label's position in `classes`; `source` names the labels in an error."""
    positions = {label: position for position, label in enumerate(classes.tolist())}
    try:
        return np.array([positions[label] for label in labels], np.intp)
    except KeyError as error:
        raise ValueError(
            f"{source} has the label '{error.args[0]}', which is not among the classes "
            f"{classes.tolist()}."
        ) from None


def weighted_set(
    data: TrainingSet, sample_weight: Any, class_weight: Any, class_sizes: np.ndarray
) -> TrainingSet:
    """`data` with the product of both weights, and without its rows of weight 0."""
    if sample_weight is None and class_weight is None:
        return data
    weights = np.ones(len(data.y))
    if sample_weight is not None:
        given = np.asarray(sample_weight, float)
        if given.shape not in ((), weights.shape):
            raise ValueError(f"sample_weight has shape {given.shape}; expected {weights.shape}.")
        if not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError("sample_weight must be finite and not negative.")
        weights *= given
    if isinstance(class_weight, Mapping):
        labels = data.classes.tolist()
        if not set(labels) <= set(class_weight):  # else other keys are classes that a fold lacks
            class_positions(class_weight, data.classes, "class_weight")
        weights *= np.array([class_weight.get(label, 1.0) for label in labels])[data.y]
    elif class_weight == "balanced":
        weights /= class_sizes[data.y]
    if not weights.any():
        raise ValueError("The weights must not be all zero.")
    weighted = TrainingSet(data.X, data.y, data.classes, weights)
    if not weights.all():
        weighted = weighted.subset(np.flatnonzero(weights))
    if np.ptp(weights[weights > 0]) == 0:
        weighted.weights = None
    return weighted
