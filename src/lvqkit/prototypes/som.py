"""Kohonen's self-organizing map, by his batch rule: each epoch is one search and one product."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from lvqkit.prototypes.nearest import nearest_prototypes
from lvqkit.prototypes.training_set import TrainingSet


def grid_positions(n_units: int) -> np.ndarray:
    """The row and column of each unit on a nearly square grid, whose last row may be short."""
    return np.column_stack(np.divmod(np.arange(n_units), math.ceil(math.sqrt(n_units))))


def train_som(
    data: TrainingSet, n_units: int, n_epochs: int, last_radius: float, seed: int
) -> np.ndarray:
    """The units, in the order of `grid_positions`.

    Each epoch moves a unit to the mean of all samples, weighted by a Gaussian of the grid
    distance between their winner and it. Its width shrinks to `last_radius`.
    """
    positions = grid_positions(n_units)
    rows, columns = positions.max(axis=0) + 1
    units = _principal_plane(data, positions, seed)
    n, d = data.X.shape
    weights = np.ones(n) if data.weights is None else data.weights / data.weights.mean()
    first_radius = max(last_radius, columns / 4)
    for radius in np.geomspace(last_radius, first_radius, n_epochs)[::-1]:
        winners = nearest_prototypes(data.X, units)[0]
        membership = csr_array(
            (weights.astype(units.dtype), winners, np.arange(n + 1)), (n, rows * columns)
        )
        sums = np.column_stack([membership.T @ data.X, membership.sum(axis=0)])
        smooth = gaussian_filter(
            sums.reshape(rows, columns, d + 1), radius, mode="constant", axes=(0, 1)
        ).reshape(-1, d + 1)[:n_units]
        np.divide(smooth[:, :-1], smooth[:, -1:], out=units, where=smooth[:, -1:] > 0)
    return units


def _principal_plane(data: TrainingSet, positions: np.ndarray, seed: int) -> np.ndarray:
    """Units that are in order from the start: the grid, laid over the two principal axes."""
    rows = data.X[data.sample(512)]
    mean = rows.mean(axis=0)
    _, lengths, axes = randomized_svd(rows - mean, 2, n_iter=2, random_state=seed)
    spans = axes * (lengths / math.sqrt(len(rows)))[:, None]
    coordinates = 3 * (positions / np.maximum(1, positions.max(axis=0)) - 0.5)[:, ::-1]
    return (mean + coordinates[:, : len(spans)] @ spans).astype(data.X.dtype)
