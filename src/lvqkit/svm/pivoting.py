"""Exact solutions without one sample, by following the optimum while its α goes to zero.

Between two events, at which a sample joins or leaves the margin, the optimum moves on a straight
line (Cauwenberghs and Poggio, NIPS 2000). Every sample has one quantity that is held and one that
follows: on the margin its decision value is held and its α follows; elsewhere the reverse. The
tableau says how all following quantities respond to each held one. It is computed once for all
samples, and an event is one pivot on it, kept as a rank-one correction.
"""

import numpy as np
from scipy.linalg import lapack

from lvqkit.runtime.compiled import kernel
from lvqkit.svm.kernels import spans
from lvqkit.svm.solver import Solver

FAILED, EXACT, STOPPED = 0, 1, 2
MAX_EVENTS = 400
# Pivots below this share of the kernel's scale are taken for zero.
_SINGULAR = 1e-9


class Tableau:
    """The responses at a solver's optimum, which needs a free sample and a float64 matrix.

    Samples are reordered so that the basis, a regular set of free samples, comes first. With
    A = K + shift over the basis F and the others N, and the intercept eliminated, the tableau is
    the symmetric matrix [[−A_FF⁻¹, A_FF⁻¹ A_FN], [·, A_NN − A_NF A_FF⁻¹ A_FN]].
    """

    def __init__(self, solver: Solver) -> None:
        embedding, free = solver.matrix.embedding, np.flatnonzero(solver.free)
        # Σβ = 0 makes a constant in the kernel immaterial; it keeps the basis's block regular.
        block = solver.matrix.block(free).copy()
        self.scale = shift = float(block.diagonal().max()) or 1.0
        block += shift
        factor, pivots, size, _ = lapack.dpstrf(block.T, 10 * _SINGULAR * shift, overwrite_a=True)
        basis = free[pivots[:size] - 1]
        others = np.setdiff1d(np.arange(len(solver.coef)), basis)
        self.order, self.size = np.concatenate([basis, others]), size
        self.position = np.argsort(self.order)

        inverse = np.triu(lapack.dpotri(factor[:size, :size], overwrite_c=True)[0])
        del block, factor
        n = len(self.order)
        self.values = T = np.empty((n, n))
        np.negative(inverse.T, out=T[:size, :size])
        del inverse
        _mirror(T[:size, :size])
        points = embedding.points[self.order]
        for part in spans(n - size, 512):
            rows = slice(size + part.start, size + part.stop)
            K = embedding.values(embedding.left(self.order[rows]), points[: rows.stop])
            K += shift
            T[rows, :size] = -(K[:, :size] @ T[:size, :size])
            K[:, size:] -= K[:, :size] @ T[size : rows.stop, :size].T
            T[rows, size : rows.stop] = K[:, size:]
        _mirror(T)
        # Pivot on the intercept, whose column in the kernel matrix is all ones.
        border = T[:, :size].sum(axis=1)
        border[size:] -= 1
        weight = -1 / border[:size].sum()
        for rows in spans(n, 16):
            T[rows] += np.outer(weight * border[rows], border)

        gaps = solver.decisions - solver.signs
        self._state = [
            array[self.order] for array in (solver.coef, gaps, solver.lower, solver.upper)
        ]

    def leave_out(self, sample: int, patience: int, work: np.ndarray) -> tuple[int, float]:
        """The outcome, and f(x) − y of the sample. `work` is (MAX_EVENTS, n_samples).

        After `patience` events the path stops as soon as the sample is certain to be wrong.
        """
        position, tiny = self.position[sample], _SINGULAR * self.scale
        return _follow(self.values, self.size, *self._state, position, tiny, patience, work)


def _mirror(matrix: np.ndarray) -> None:
    """Copy the lower triangle to the upper one, in blocks that stay in the cache."""
    for rows in spans(len(matrix), 128):
        corner = matrix[rows, rows]
        corner[:] = np.tril(corner) + np.tril(corner, -1).T
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T


@kernel(fastmath={"contract"})
def _follow(
    T: np.ndarray,
    size: int,
    coef: np.ndarray,
    gaps: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    sample: int,
    tiny: float,
    patience: int,
    pivots: np.ndarray,
) -> tuple[int, float]:
    n = len(coef)
    # `value` is what follows: −β on the margin, f − y elsewhere. It stays within [low, high].
    value, low, high, held = np.empty(n), np.empty(n), np.empty(n), coef.copy()
    on_margin = np.zeros(n, np.bool_)
    for k in range(n):
        if k < size:
            on_margin[k], value[k], low[k], high[k] = True, -coef[k], -upper[k], -lower[k]
        else:
            value[k] = gaps[k]
            low[k] = min(0.0, gaps[k]) if coef[k] < upper[k] else -np.inf
            high[k] = max(0.0, gaps[k]) if coef[k] > lower[k] else np.inf
    sign = 1.0 if coef[sample] > 0 else -1.0
    remaining = abs(coef[sample])
    rate, weights = np.empty(n), np.empty(len(pivots))
    for k in range(n):
        rate[k] = -sign * T[sample, k]
    # A sample on the margin first has to leave it.
    event = sample if sample < size else -1
    value[sample], low[sample], high[sample] = gaps[sample], -np.inf, np.inf
    count = 0
    while True:
        if event >= 0:
            if count == len(pivots):
                return FAILED, 0.0
            column = pivots[count]
            for k in range(n):
                column[k] = T[event, k]
            for earlier in range(count):
                factor = pivots[earlier, event] * weights[earlier]
                for k in range(n):
                    column[k] -= factor * pivots[earlier, k]
            pivot = column[event]
            leaving = on_margin[event]
            if not (-pivot * tiny > 1e-18 if leaving else pivot > tiny):
                return FAILED, 0.0
            # With this entry, subtracting column columnᵀ / pivot also gets the event's own row right.
            column[event] = pivot + 1 if leaving else pivot - 1
            weights[count] = 1 / pivot
            if event == sample:
                for k in range(n):
                    rate[k] = sign * column[k] / pivot
                rate[sample] = sign / pivot
            else:
                if leaving:
                    at_upper = rate[event] < 0
                    held[event], value[event] = upper[event] if at_upper else lower[event], 0.0
                    low[event], high[event] = (-np.inf, 0.0) if at_upper else (0.0, np.inf)
                else:
                    value[event] = -held[event]
                    low[event], high[event] = -upper[event], -lower[event]
                factor = rate[event] / pivot
                for k in range(n):
                    rate[k] -= factor * column[k]
            on_margin[event] = not leaving
            count += 1

        # The next event is the sample whose rate is largest against the room that it has left.
        best = 0
        for k in range(n):
            room = max(value[k] - low[k] if rate[k] < 0 else high[k] - value[k], 0.0)
            urgency = abs(rate[k]) / (room + 1e-300) if abs(rate[k]) > tiny else 0.0
            best = max(best, np.float64(urgency).view(np.int64) & ~0xFFFFF | k)
        event = best & 0xFFFFF
        step = remaining
        if best != event:
            limit = low[event] if rate[event] < 0 else high[event]
            step = min(remaining, max((limit - value[event]) / rate[event], 0.0))
        if step == remaining:
            anchored = False
            for k in range(n):
                value[k] += step * rate[k]
                hair = 1e-9 * abs(coef[sample])
                anchored |= on_margin[k] & (value[k] > low[k] + hair) & (value[k] < high[k] - hair)
            # With no α strictly inside its bounds, the intercept is a matter of convention.
            return (EXACT if anchored else FAILED), value[sample]
        for k in range(n):
            value[k] += step * rate[k]
        remaining -= step
        if count > patience and sign * value[sample] < -1:
            return STOPPED, value[sample] + remaining * rate[sample]
