"""Trained one-against-one machines: their decision values and their vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lvqkit.svm.kernels import Embedding, Kernel, direct_values, spans
from lvqkit.svm.matrices import single_noise
from lvqkit.svm.problem import Problem
from lvqkit.svm.solver import Solver

_FEW_ROWS = 8
_FEW_OPERATIONS = 1 << 19


class Solution(NamedTuple):
    """One pair's yα (..., n_pair_samples) and intercept (...); leading axes count models."""

    coef: np.ndarray
    intercept: np.ndarray | float
    steps: int = 0
    converged: np.ndarray | bool = True

    @classmethod
    def of(cls, solver: Solver) -> "Solution":
        intercept, embedding = solver.intercept, solver.matrix.embedding
        if embedding.kernel.name == "linear":  # it was trained on centred samples
            intercept -= solver.coef @ embedding.points @ embedding.centre
        return cls(solver.coef, intercept, solver.steps, solver.converged)


@dataclass
class Machines:
    """Machines in LIBSVM's layout: a positive value is a vote for the pair's first class.

    `vectors` are sorted by class, `counts` to each. `dual_coef` is (..., n_classes − 1, n_vectors)
    and `intercept` is (..., n_pairs); leading axes count models that share the vectors.
    """

    kernel: Kernel
    vectors: np.ndarray
    counts: np.ndarray
    dual_coef: np.ndarray
    intercept: np.ndarray

    @classmethod
    def assemble(
        cls, problem: Problem, kernel: Kernel, solutions: Sequence[Solution]
    ) -> tuple["Machines", np.ndarray]:
        """The machines from each pair's solution, and the rows of their support vectors."""
        n_classes, n = len(problem.classes), len(problem.X)
        dual_coef = np.zeros((*solutions[0].coef.shape[:-1], n_classes - 1, n))
        for pair, solution in zip(problem.pairs, solutions, strict=True):
            opponent = np.where(pair.signs > 0, pair.second - 1, pair.first)
            dual_coef[..., opponent, pair.rows] = solution.coef
        support = np.flatnonzero(dual_coef.reshape(-1, n).any(axis=0))
        support = support[np.argsort(problem.codes[support], kind="stable")]
        counts = np.bincount(problem.codes[support], minlength=n_classes)
        intercept = np.stack([solution.intercept for solution in solutions], axis=-1)
        dual_coef = dual_coef.take(support, axis=-1)
        return cls(kernel, problem.X[support], counts, dual_coef, intercept), support

    @cached_property
    def weights(self) -> np.ndarray:
        """The normals (..., n_pairs, n_features) of linear machines."""
        return self._by_pair(self.vectors - self.vectors[:1].sum(axis=0), self.dual_coef)

    def decisions(self, X: np.ndarray) -> np.ndarray:
        """Decision values, (..., n_pairs, n_samples)."""
        return np.concatenate([values for values, _ in self._in_blocks(X, False)], axis=-1)

    def winners(self, X: np.ndarray) -> np.ndarray:
        """The index of the class with the most votes, (..., n_samples).

        Large jobs run in float32, and the rows in which that could turn a vote again in float64.
        """
        winners, doubts = [], []
        for values, error in self._in_blocks(X, single=self.kernel.name == "rbf"):
            winners.append(votes(values, len(self.counts)).argmax(axis=-2))
            sure = np.abs(values).reshape(-1, values.shape[-1]).min(axis=0) >= error
            doubts.append(~sure)
        result, doubtful = np.concatenate(winners, axis=-1), np.flatnonzero(np.concatenate(doubts))
        for part in spans(len(doubtful), (1 << 24) // self.intercept.size):
            rows = doubtful[part]
            result[..., rows] = votes(self.decisions(X[rows]), len(self.counts)).argmax(axis=-2)
        return result

    def _in_blocks(self, X: np.ndarray, single: bool) -> Iterator[tuple[np.ndarray, float]]:
        """Decision values for consecutive rows, each with a limit on their rounding error."""
        intercept, most = self.intercept[..., None], (1 << 21) // self.intercept.size
        if self.kernel.name == "linear" or not len(self.vectors):
            for rows in spans(len(X), most):
                yield self.weights @ X[rows].T + intercept, 0.0
            return
        if len(X) <= _FEW_ROWS or len(X) * self.vectors.size <= _FEW_OPERATIONS:
            values = direct_values(self.kernel, X, self.vectors)
            yield self._by_pair(values.T, self.dual_coef) + intercept, 0.0
            return
        embedding = Embedding(self.kernel, self.vectors, single)
        dual_coef, error = self.dual_coef.astype(embedding.dtype, copy=False), 0.0
        if embedding.single:
            sizes = np.abs(dual_coef).reshape(-1, len(self.vectors)).max(axis=0)
            error = 16 * single_noise(sizes, embedding.magnitudes(self.kernel))
        step = max(1, min(most, max(embedding.tile_size // len(embedding), 32), len(X)))
        tile = np.empty((step, len(embedding)), embedding.dtype)
        for rows in spans(len(X), step):
            left = embedding.queries(X[rows])
            values = embedding.values(left, embedding.points, tile[: len(left)])
            yield self._by_pair(values.T, dual_coef) + intercept, error

    def _by_pair(self, values: np.ndarray, dual_coef: np.ndarray) -> np.ndarray:
        """For each pair, Σ coef × values (n_vectors, n_columns) over its two classes."""
        if len(self.counts) == 2:
            return dual_coef @ values
        flat = dual_coef.reshape(int(np.prod(dual_coef.shape[:-1])), len(values))
        edges = pairwise([0, *np.cumsum(self.counts).tolist()])
        sums = np.array([flat[:, start:stop] @ values[start:stop] for start, stop in edges])
        sums = sums.reshape(len(self.counts), *dual_coef.shape[:-1], -1)
        first, second = _class_pairs(len(self.counts))
        return np.moveaxis(sums[first, ..., second - 1, :] + sums[second, ..., first, :], 0, -2)


def votes(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Votes (..., n_classes, n_samples) from decision values (..., n_pairs, n_samples)."""
    wins = decisions > 0
    return _by_class(wins, ~wins, n_classes)


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """What `SVC.decision_function` gives: (n_samples,) for two classes, else a column per class.

    A class's score is its votes, plus its summed decision values squeezed into (−⅓, ⅓).
    """
    if n_classes == 2:
        return -decisions[0]
    confidence = _by_class(decisions, -decisions, n_classes)
    return (votes(decisions, n_classes) + confidence / (3 * (np.abs(confidence) + 1))).T


def _by_class(for_first: np.ndarray, for_second: np.ndarray, n_classes: int) -> np.ndarray:
    shape = (*for_first.shape[:-2], n_classes, for_first.shape[-1])
    totals = np.zeros(shape, np.result_type(for_first, np.int16))
    stop = 0
    for first in range(n_classes - 1):
        start, stop = stop, stop + n_classes - 1 - first
        totals[..., first, :] += for_first[..., start:stop, :].sum(axis=-2, dtype=totals.dtype)
        totals[..., first + 1 :, :] += for_second[..., start:stop, :]
    return totals


@lru_cache(maxsize=8)
def _class_pairs(n_classes: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(n_classes, 1)
