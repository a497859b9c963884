"""Metrics, each a linear map M with the squared distance d = |M (x − w)|².

A metric holds a stack of maps. `owners` says which of them each prototype uses; a global metric
has one map and no owners.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lvqkit.prototypes.nearest import nearest_prototypes
from lvqkit.runtime.compiled import VECTOR_MATH, kernel

Array = np.ndarray


@dataclass
class Metric:
    """The Euclidean metric, and what the others build on."""

    maps: Array = field(default_factory=lambda: np.empty((1, 0)))
    owners: Any = None

    def map(self, vectors: Array, owners: Any = None) -> Array:
        """M v for each row v, with the map of that row's owner."""
        return vectors

    def map_back(self, mapped: Array, owners: Any = None) -> Array:
        """Mᵀ u for each row u."""
        return mapped

    def gradient(self, vectors: Array, slopes: Array, owners: Any) -> tuple[Array, Array]:
        """The gradient of Σ slopeᵀ M v by the maps, as terms to add up, and each term's map."""
        raise NotImplementedError

    def norms_by_map(self, X: Array) -> Array:
        """|M x|² for each row and each map."""
        raise NotImplementedError

    def relevances(self) -> Array:
        """The diagonal of MᵀM of each map, summing to 1."""
        squares = np.square(self.maps, dtype=float)
        diagonals = squares.reshape(len(squares), -1, squares.shape[-1]).sum(axis=1)
        return diagonals / diagonals.sum(axis=1, keepdims=True)

    def reordered(self, order: Any) -> "Metric":
        """The metric for `prototypes[order]`."""
        return self if self.owners is None else replace(self, owners=self.owners[order])

    def expand(self, X: Array, W: Array) -> tuple[Array, Array, Array]:
        """P, a and b, such that the distance from X[i] to W[j] is a[i] + b[j] − 2 P[i, j]."""
        mapped = self.map(W, self.owners)
        if self.owners is None:
            X = self.map(X)
            return X @ mapped.T, _norms(X), _norms(mapped)
        products = X @ self.map_back(mapped, self.owners).T
        products -= (self.norms_by_map(X) / 2).take(self.owners, axis=1)
        return products, np.zeros(len(X), X.dtype), _norms(mapped)

    def all_distances(self, X: Array, W: Array) -> Iterator[tuple[slice, Array]]:
        """Yield slices of X, each with its squared distances to all of W, in float64."""
        centre = W.mean(axis=0, dtype=float)
        metric, centred = replace(self, maps=self.maps.astype(float)), W - centre
        for part in _pieces(len(X), len(W) + X.shape[1] + self.maps.size // X.shape[1]):
            squares, sample_norms, prototype_norms = metric.expand(X[part] - centre, centred)
            squares *= -2
            squares += sample_norms[:, None]
            squares += prototype_norms
            yield part, np.maximum(squares, 0, out=squares)

    def nearest(self, X: Array, W: Array, bounds: Array) -> tuple[Array, Array]:
        """As `nearest_prototypes` with `bounds`, under this metric."""
        if self.owners is None:
            return self._nearest_globally(X, W, bounds)
        winners = np.empty((len(X), len(bounds) - 1), np.intp)
        distances = np.empty(winners.shape)
        for part, squares in self.all_distances(X, W):
            for group in range(len(bounds) - 1):
                members = squares[:, bounds[group] : bounds[group + 1]]
                winners[part, group] = bounds[group] + members.argmin(axis=1)
            distances[part] = np.take_along_axis(squares, winners[part], axis=1)
        return winners, distances

    def _nearest_globally(self, X: Array, W: Array, bounds: Array) -> tuple[Array, Array]:
        return nearest_prototypes(X, W, bounds=bounds)


class Diagonal(Metric):
    """A weight for each feature. `maps` has shape (n_maps, n_features), the relevances' roots."""

    def map(self, vectors: Array, owners: Any = None) -> Array:
        return vectors * (self.maps[0] if owners is None else self.maps[owners])

    map_back = map

    def gradient(self, vectors: Array, slopes: Array, owners: Any) -> tuple[Array, Array]:
        if owners is None:
            return np.einsum("ij,ij->j", vectors, slopes)[None], np.zeros(1, np.intp)
        return vectors * slopes, owners

    def norms_by_map(self, X: Array) -> Array:
        return np.square(X) @ np.square(self.maps).T

    def _nearest_globally(self, X: Array, W: Array, bounds: Array) -> tuple[Array, Array]:
        return nearest_prototypes(X, W, np.square(self.maps[0]), bounds=bounds)


class Matrix(Metric):
    """Matrices Ω. `maps` has shape (n_maps, rank, n_features)."""

    def map(self, vectors: Array, owners: Any = None) -> Array:
        return vectors @ self.maps[0].T if owners is None else _map(vectors, self.maps, owners)

    def map_back(self, mapped: Array, owners: Any = None) -> Array:
        return mapped @ self.maps[0] if owners is None else _map_back(mapped, self.maps, owners)

    def gradient(self, vectors: Array, slopes: Array, owners: Any) -> tuple[Array, Array]:
        if owners is None:
            return (slopes.T @ vectors)[None], np.zeros(1, np.intp)
        used, places = np.unique(owners, return_inverse=True)
        return _sum_outer_products(slopes, vectors, places, len(used)), used

    def norms_by_map(self, X: Array) -> Array:
        mapped = X @ self.maps.reshape(-1, X.shape[1]).T
        return _norms(mapped.reshape(-1, self.maps.shape[1])).reshape(len(X), -1)

    def _nearest_globally(self, X: Array, W: Array, bounds: Array) -> tuple[Array, Array]:
        centre = W.mean(axis=0)
        omega = self.maps[0].astype(np.result_type(X, W))
        mapped = (W - centre) @ omega.T
        found = [
            nearest_prototypes((X[part] - centre) @ omega.T, mapped, bounds=bounds)
            for part in _pieces(len(X), 4 * X.shape[1])
        ]
        return np.vstack([winners for winners, _ in found]), np.vstack([d for _, d in found])


def _pieces(n_rows: int, row_size: int) -> Iterator[slice]:
    size = max(128, 2**21 // row_size)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _norms(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)


@kernel(fastmath=VECTOR_MATH)
def _map(vectors: Array, maps: Array, owners: Array) -> Array:
    mapped = np.empty((len(vectors), maps.shape[1]), vectors.dtype)
    for i in range(len(vectors)):
        omega = maps[owners[i]]
        for a in range(omega.shape[0]):
            total = vectors.dtype.type(0)
            for k in range(omega.shape[1]):
                total += omega[a, k] * vectors[i, k]
            mapped[i, a] = total
    return mapped


@kernel(fastmath=VECTOR_MATH)
def _map_back(mapped: Array, maps: Array, owners: Array) -> Array:
    vectors = np.zeros((len(mapped), maps.shape[2]), mapped.dtype)
    for i in range(len(mapped)):
        omega = maps[owners[i]]
        for a in range(omega.shape[0]):
            factor = mapped[i, a]
            for k in range(omega.shape[1]):
                vectors[i, k] += factor * omega[a, k]
    return vectors


@kernel(fastmath=VECTOR_MATH)
def _sum_outer_products(left: Array, right: Array, places: Array, n_places: int) -> Array:
    sums = np.zeros((n_places, left.shape[1], right.shape[1]), left.dtype)
    for i in range(len(left)):
        total = sums[places[i]]
        for a in range(left.shape[1]):
            factor = left[i, a]
            for k in range(right.shape[1]):
                total[a, k] += factor * right[i, k]
    return sums
