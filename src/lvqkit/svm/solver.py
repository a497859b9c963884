"""A restartable solver for one two-class problem: SMO on a changing working set."""

from copy import copy

import numpy as np

from lvqkit.svm.matrices import SMALL, KernelMatrix, WholeMatrix
from lvqkit.svm.smo import smo

_WORKING_SET = 384
_INNER = 0.1
_KEEP = 0.67
_STEPS = 10
_SCALE = 3
# Steps times samples between two returns to Python: about 50 ms.
_SLICE = 1 << 26


class Solver:
    """The dual of a machine on `matrix`, for labels `signs` (±1) and one C per sample.

    `coef` is yα and `residual` is y − K coef. A sample of cost 0 takes no part in training, but its
    decision value is kept up to date: folds and left-out samples need no matrix of their own.
    """

    def __init__(self, matrix: KernelMatrix, signs: np.ndarray, costs: np.ndarray) -> None:
        self.matrix, self.signs = matrix, signs
        self.coef, self.residual = np.zeros(len(signs)), signs.copy()
        self.steps, self.converged = 0, False
        self.set_costs(costs)

    def set_costs(self, costs: np.ndarray) -> None:
        """Change the bounds. The caller sees to it that `coef` lies within them."""
        self.costs = costs
        self.upper = np.where(self.signs > 0, costs, 0.0)
        self.lower = self.upper - costs

    def raise_costs(self, costs: np.ndarray) -> None:
        """Multiply all costs by one factor. A solution with no bounded α stays as it is."""
        bounded = (self.coef != 0) & ~self.free
        if bounded.any():
            # Scaling the solution keeps bounded samples bounded, and needs no kernel values.
            factor = costs.max() / self.costs.max()
            fitted = self.signs - self.residual
            if (factor + 1) * (self.coef @ fitted) < _SCALE * (self.coef @ self.signs):
                scaled = np.clip(factor * self.coef, -costs, costs)
                self.coef = np.where(bounded, self.signs * costs, scaled)
                self.residual = self.signs - factor * fitted
        self.set_costs(costs)

    def copy(self) -> "Solver":
        """An independent solver at the same point, on the same matrix."""
        other = copy(self)
        other.coef, other.residual = self.coef.copy(), self.residual.copy()
        return other

    @property
    def free(self) -> np.ndarray:
        """Marks the samples whose α is strictly inside its bounds."""
        return (self.coef > self.lower) & (self.coef < self.upper)

    @property
    def intercept(self) -> float:
        """As in LIBSVM: from the free samples, or else the middle of the optimal interval."""
        free = self.free
        if free.any():
            return float(self.residual[free].mean())
        rising, falling = self._candidates()
        low, high = float(rising.max()), float(falling.min())
        if np.isinf(low) or np.isinf(high):  # only one class has weight
            return 1.0 if np.isinf(high) else -1.0
        return (low + high) / 2

    @property
    def decisions(self) -> np.ndarray:
        """f(x) of every sample."""
        return self.signs - self.residual + self.intercept

    def move(self, rows: np.ndarray, coef: np.ndarray) -> None:
        """Give some samples new coefficients."""
        change = coef - self.coef[rows]
        self.coef[rows] = coef
        moved = change != 0
        self.matrix.subtract(rows[moved], change[moved], self.residual, self.free)

    def restart(self, coef: np.ndarray) -> None:
        """Go to a feasible point, and compute its residual afresh."""
        self.coef, self.residual = np.zeros(len(coef)), self.signs.copy()
        self.move(np.arange(len(coef)), coef)

    def solve(self, tol: float, max_steps: int, max_noise: float | None = None) -> "Solver":
        """Go on until the optimality conditions hold within `tol`, or for `max_steps`.

        The matrix changes to float64 once rounding disturbs decision values by `max_noise`.
        """
        max_noise = tol / 2 if max_noise is None else max_noise
        n, self.steps = len(self.coef), 0
        rows = np.arange(0)
        while True:
            if self.matrix.noise(self.coef) > max_noise:
                self.matrix = self.matrix.in_double()
                self.restart(self.coef)
            rising, falling = self._candidates()
            violation = rising.max() - falling.min()
            self.converged = bool(violation < tol)
            allowed = max_steps - self.steps
            if self.converged or allowed <= 0:
                return self
            if n <= SMALL and isinstance(self.matrix, WholeMatrix):
                state = self.matrix.values, self.coef, self.residual, self.lower, self.upper
                steps = smo(*state, tol * 0.999, min(allowed, _SLICE // (n + 100)))
            else:
                rows = self._working_set(rows, rising, falling)
                aim = max(tol / 2, _INNER * violation)
                steps = self._improve(np.sort(rows), aim, min(allowed, _STEPS * len(rows)))
            if steps == 0:  # the tolerance is finer than rounding
                return self
            self.steps += steps

    def sharpen(self, tol: float, max_steps: int) -> None:
        """Take a converged solution to a finer tolerance, if `max_steps` are enough for that."""
        finer = self.copy().solve(tol, max_steps)
        if finer.converged:
            self.matrix, self.coef, self.residual = finer.matrix, finer.coef, finer.residual

    def _improve(self, rows: np.ndarray, tol: float, max_steps: int) -> int:
        coef = self.coef[rows]
        state = coef, self.residual[rows], self.lower[rows], self.upper[rows]
        steps = smo(self.matrix.block(rows), *state, tol, max_steps)
        self.move(rows, coef)
        return int(steps)

    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """The residuals of the samples that can rise, and of those that can fall."""
        return (
            np.where(self.coef < self.upper, self.residual, -np.inf),
            np.where(self.coef > self.lower, self.residual, np.inf),
        )

    def _working_set(self, last: np.ndarray, rising: np.ndarray, falling: np.ndarray) -> np.ndarray:
        """The worst violators, then the newest free samples of the last set against zigzagging."""
        kept = last[self.free[last]][: int(_WORKING_SET * _KEEP)]
        rising[kept], falling[kept] = -np.inf, np.inf
        count = min((_WORKING_SET - len(kept)) // 2, len(rising) - 1)
        up, down = np.argpartition(-rising, count)[:count], np.argpartition(falling, count)[:count]
        new = np.union1d(up[rising[up] > -np.inf], down[falling[down] < np.inf])
        return np.concatenate([new, kept])
