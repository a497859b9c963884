"""A proof of the sign of a leave-one-out decision value that looks only at the neighbours.

A sample that is wrong with itself in training is wrong without. For the others, take the best
machine without the sample whose boundary passes through it; its dual is ours with the sample's
label set to 0 and its α unbounded. If any value of that dual exceeds the full machine's primal cost
on the other samples, then by convexity the optimum lies on the full machine's side.
"""

from collections.abc import Iterator

import numpy as np

from lvqkit.svm.kernels import spans
from lvqkit.svm.smo import smo
from lvqkit.svm.solver import Solver

NEIGHBOURS = 128


class Certifier:
    """Works at the optimum of a convex problem with more samples than `NEIGHBOURS`."""

    def __init__(self, full: Solver, tol: float) -> None:
        self._full, self._tol = full, tol
        self._margins = full.signs * full.decisions
        # The solution is the exact optimum for margins that differ from 1 by the tolerance.
        excess = np.where(full.free, 0, self._margins - 1)
        excess = np.where(full.coef == 0, np.maximum(excess, 0), np.minimum(excess, 0))
        self._residual = full.intercept - full.signs * excess
        # Only samples on or near the margin can take over a coefficient at little cost.
        size = max(2 * np.count_nonzero(full.free), NEIGHBOURS)
        distance = np.where(full.costs > 0, np.abs(excess), np.inf)
        self._pool = np.argsort(distance, kind="stable")[:size]
        self._pool_points = full.matrix.embedding.points[self._pool]

    def estimates(self, samples: np.ndarray) -> Iterator[tuple[int, float]]:
        """The samples whose sign is certain, each with about its decision value when left out."""
        embedding = self._full.matrix.embedding
        for batch in spans(len(samples), (1 << 22) // len(self._pool)):
            products = embedding.products(embedding.left(samples[batch]), self._pool_points)
            for sample, closeness in zip(samples[batch].tolist(), products, strict=True):
                nearest = self._pool[np.argpartition(-closeness, NEIGHBOURS - 1)[:NEIGHBOURS]]
                if (estimate := self._estimate(sample, nearest)) is not None:
                    yield sample, estimate

    def _estimate(self, sample: int, nearest: np.ndarray) -> float | None:
        full, tol = self._full, self._tol
        sign, margin, alpha = full.signs[sample], self._margins[sample], abs(full.coef[sample])
        rows = np.union1d(nearest, [sample])
        own = np.searchsorted(rows, sample)
        coef, start = full.coef[rows], self._residual[rows]
        lower, upper = full.lower[rows], full.upper[rows]
        lower[own], upper[own] = -np.inf, np.inf
        # Push the sample's margin down by `push`; the change in α that this takes gives the slope.
        push = margin if margin > 0 else 1.0
        start[own] -= sign * (1 - margin + push)
        residual = start.copy()
        smo(full.matrix.block(rows), coef, residual, lower, upper, push / 20, 4 * NEIGHBOURS)
        change = coef - full.coef[rows]
        without = margin - alpha * push / max(abs(change[own]), 1e-3 * alpha, 1e-300)
        gain = change @ (start + residual) / 2
        needed = alpha - full.costs[sample] * max(0, 1 - margin)
        right = margin > tol and without > 0 and gain > needed * (1 + tol)
        return float(sign * without) if right or margin < -tol else None
