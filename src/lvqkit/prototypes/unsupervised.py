"""k-means, SOM and GCS as classifiers: units learnt without labels, then labelled by majority."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from lvqkit.prototypes.classifier import PrototypeClassifier
from lvqkit.prototypes.gcs import train_gcs
from lvqkit.prototypes.initial import distinct_samples, k_means, total_prototypes
from lvqkit.prototypes.nearest import nearest_prototypes
from lvqkit.prototypes.som import grid_positions, train_som
from lvqkit.prototypes.training_set import TrainingSet
from lvqkit.runtime.seeds import RandomStateLike, as_seed


@dataclass(eq=False, repr=False)
class CalibratedUnits(PrototypeClassifier):
    """Each unit takes the majority label of the samples it wins; one that wins none is left out.

    Parameters
    ----------
    n_prototypes : int, mapping or "auto", default "auto"
        The number of units, at most that of the rows; of a mapping, the sum. "auto" as in `LVQ`.
    supervised : bool, default False
        The papers' "sv": append the label, one-hot, to the training vectors. It is dropped again
        for labelling and prediction.
    label_weight : float, default 0.5
        Under "sv", the distance between two labels, over the data's root-mean-square radius.
    class_weight, random_state
        As in `LVQ`.

    Attributes
    ----------
    units_ : ndarray of shape (n_units, n_features)
        All units. `prototypes_` is `units_[unit_indices_]`, those that won a sample.
    quantization_error_ : float
        The mean distance from a training sample to its nearest unit.
    """

    n_prototypes: Any = "auto"
    _: KW_ONLY
    supervised: bool = False
    label_weight: float = 0.5
    class_weight: Any = None
    random_state: RandomStateLike = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the units from X of shape (n_samples, n_features), and label them by y."""
        data = self._start_fit(X, y, sample_weight)
        n_classes, n_features = len(data.classes), data.X.shape[1]
        centre, scale = data.frame
        learnt = data.in_float32()
        if self.supervised:
            height = self.label_weight * (n_features / 2) ** 0.5
            learnt.X = np.hstack([learnt.X, height * np.eye(n_classes, dtype=np.float32)[data.y]])
        n_units = min(len(data.y), total_prototypes(self.n_prototypes, data))
        units = self._learn(learnt, n_units, np.random.default_rng(as_seed(self.random_state)))
        self.units_ = centre + units[:, :n_features].astype(centre.dtype) * scale

        winners, distances = nearest_prototypes(data.X, self.units_)
        self.quantization_error_ = float(np.average(np.sqrt(distances), weights=data.weights))
        votes = np.bincount(winners * n_classes + data.y, data.weights, len(units) * n_classes)
        votes = votes.reshape(-1, n_classes)
        active, classes = np.flatnonzero(votes.any(axis=1)), votes.argmax(axis=1)
        self.unit_indices_ = active[np.argsort(classes[active], kind="stable")]
        self._finish_fit(data, self.units_[self.unit_indices_], classes[self.unit_indices_])
        return self

    def _learn(self, data: TrainingSet, n_units: int, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class KMeansClassifier(CalibratedUnits):
    """The centres of scikit-learn's k-means, started from distinct samples.

    Parameters as in `lvqkit.prototypes.CalibratedUnits`, and `n_epochs`, the most iterations
    ("auto": 30).
    """

    n_epochs: int | str = "auto"

    def _learn(self, data: TrainingSet, n_units: int, rng: np.random.Generator) -> np.ndarray:
        start = distinct_samples(data, rng.permutation(len(data.y)), n_units)
        n_epochs = 30 if self.n_epochs == "auto" else int(self.n_epochs)
        return k_means(data.X, data.weights, start, n_epochs) if n_epochs else start


@dataclass(eq=False, repr=False, kw_only=True)
class SOMClassifier(CalibratedUnits):
    """The units of a self-organizing map on a nearly square grid (Kohonen, 2001).

    Parameters as in `lvqkit.prototypes.CalibratedUnits`, and `n_epochs` of the batch rule
    ("auto": 12) and `radius`, the neighbourhood's final width in grid steps (default 0.3).
    `grid_` holds the row and column of each of `units_`.
    """

    n_epochs: int | str = "auto"
    radius: float = 0.3

    def _learn(self, data: TrainingSet, n_units: int, rng: np.random.Generator) -> np.ndarray:
        self.grid_ = grid_positions(n_units)
        n_epochs = 12 if self.n_epochs == "auto" else int(self.n_epochs)
        return train_som(data, n_units, n_epochs, self.radius, int(rng.integers(2**31)))


@dataclass(eq=False, repr=False, kw_only=True)
class GCSClassifier(CalibratedUnits):
    """The units of Growing Cell Structures (Fritzke, 1994).

    Parameters as in `lvqkit.prototypes.CalibratedUnits`, and `learning_rate` of the winner
    ("auto": 0.06), `neighbour_rate` of its neighbours (0.002) and `steps_per_unit` between two
    insertions (200). `edges_` holds the mesh, as pairs of indices into `units_`.
    """

    learning_rate: float | str = "auto"
    neighbour_rate: float = 0.002
    steps_per_unit: int = 200

    def _learn(self, data: TrainingSet, n_units: int, rng: np.random.Generator) -> np.ndarray:
        rate = 0.06 if self.learning_rate == "auto" else float(self.learning_rate)
        units, self.edges_ = train_gcs(
            data, n_units, self.steps_per_unit, rate, self.neighbour_rate, rng
        )
        return units
