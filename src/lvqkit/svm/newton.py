"""Newton steps on the free coefficients, for problems on which SMO crawls.

SMO needs millions of steps where the kernel is badly conditioned: linear kernels, unscaled
features, a large C. Solving for all free coefficients at once does not suffer from that.
"""

import numpy as np
from scipy.linalg import lapack

from lvqkit.runtime.compiled import VECTOR_MATH, kernel

MAX_FREE = 2000


def newton(
    K: np.ndarray, coef: np.ndarray, residual: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> float:
    """Move `coef` in place towards the optimum of its face, and return the operations spent."""
    n, scale = len(coef), float(K.diagonal().max())
    # The ridge outweighs rounding. Along flat directions it gives long steps, which end at a bound.
    ridge = 4 * np.sqrt(n) * float(np.finfo(K.dtype).eps) * scale
    K = K.astype(np.float64)
    # Σ coef stays fixed, so a constant in the kernel changes nothing but the conditioning.
    regular = K + scale / n
    regular.flat[:: n + 1] += ridge
    factor, failed = lapack.dpotrf(regular.T, lower=True, overwrite_a=True)
    most = 100_000_000 // n**2
    steps = 0 if failed else _descend(K, factor.T, coef, residual, lower, upper, most)
    return n**2 * (n / 50 + 10 + steps)


@kernel(fastmath=VECTOR_MATH)
def _descend(
    K: np.ndarray,
    R: np.ndarray,
    coef: np.ndarray,
    residual: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    max_steps: int,
) -> int:
    """Step to the optimum or the first bound; there, drop that sample from RᵀR and go on."""
    n = len(coef)
    free = np.arange(n)
    u, v, direction, response = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for steps in range(min(max_steps, n - 1)):
        size = n - steps
        uv = vv = 0.0
        for i in range(size):
            u[i], v[i] = residual[free[i]] - residual[free[0]], 1.0
        for i in range(size):
            u[i] /= R[i, i]
            v[i] /= R[i, i]
            uv, vv = uv + u[i] * v[i], vv + v[i] * v[i]
            _subtract(u[i + 1 : size], u[i], R[i, i + 1 : size])
            _subtract(v[i + 1 : size], v[i], R[i, i + 1 : size])
        mean = 0.0
        for i in range(size - 1, -1, -1):
            known = _dot(R[i, i + 1 : size], direction[i + 1 : size])
            direction[i] = (u[i] - v[i] * uv / vv - known) / R[i, i]
            mean += direction[i] / size

        response[:] = 0.0
        for i in range(size):
            direction[i] -= mean
            _subtract(response, -direction[i], K[free[i]])
        slope = curvature = 0.0
        room, blocker = np.inf, -size  # a literal would compile `_drop_column` twice
        for i in range(size):
            k = free[i]
            slope += direction[i] * (residual[k] - residual[free[0]])
            curvature += direction[i] * response[k]
            distance = upper[k] - coef[k] if direction[i] > 0 else coef[k] - lower[k]
            if distance < room * abs(direction[i]):
                room, blocker = distance / abs(direction[i]), i
        if not slope > 0 or blocker < 0:
            return steps
        blocked = slope >= room * curvature
        step = room if blocked else slope / curvature
        _subtract(residual, step, response)
        for i in range(size):
            k = free[i]
            moved, hair = coef[k] + step * direction[i], 1e-13 * abs(coef[k])
            if moved >= upper[k] - hair or (blocked and i == blocker and direction[i] > 0):
                moved = upper[k]
            elif moved <= lower[k] + hair or (blocked and i == blocker):
                moved = lower[k]
            coef[k] = moved
        if not blocked:
            return steps + 1
        _drop_column(R, size, blocker)
        for i in range(blocker, size - 1):
            free[i] = free[i + 1]
    return min(max_steps, n - 1)


@kernel(fastmath=VECTOR_MATH)
def _drop_column(R: np.ndarray, size: int, column: int) -> None:
    """Remove a column of a triangular factor, and restore its shape by Givens rotations."""
    for i in range(size):
        row = R[i, max(column, i - 1) : size]
        for k in range(len(row) - 1):
            row[k] = row[k + 1]
    for i in range(column, size - 1):
        above, below = R[i, i : size - 1], R[i + 1, i : size - 1]
        length = np.hypot(above[0], below[0])
        cos, sin = above[0] / length, below[0] / length
        for k in range(len(above)):
            above[k], below[k] = cos * above[k] + sin * below[k], cos * below[k] - sin * above[k]


@kernel(fastmath=VECTOR_MATH)
def _subtract(out: np.ndarray, factor: float, values: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] -= factor * values[k]


@kernel(fastmath=VECTOR_MATH)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
