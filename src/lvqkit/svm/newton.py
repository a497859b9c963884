"""Newton steps on the free coefficients, for problems on which SMO crawls.

SMO needs millions of steps where the kernel is badly conditioned: linear kernels, unscaled
features, a large C. Solving for all free coefficients at once does not suffer from that.
"""

import numpy as np
from scipy.linalg import blas, lapack

MAX_FREE = 2000


@np.errstate(all="ignore")  # a direction that overflows ends the steps
def newton(
    K: np.ndarray, coef: np.ndarray, residual: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> float:
    """Move `coef` in place towards the optimum of its face, and return the operations spent.

    Each step goes to the optimum or to the first bound; a sample that reaches one stays there.
    """
    n, scale = len(coef), float(K.diagonal().max())
    # The ridge outweighs rounding. Along flat directions it gives long steps, which end at a bound.
    ridge = 4 * np.sqrt(n) * float(np.finfo(K.dtype).eps) * scale
    K = K.T.astype(np.float64)
    # Σ coef stays fixed, so a constant in the kernel changes nothing but the conditioning.
    regular = K + scale / n
    regular.flat[:: n + 1] += ridge
    factor, failed = lapack.dpotrf(regular, overwrite_a=True)
    steps = 0
    if not failed:
        # root rootᵀ is the inverse of the kernel within the directions that are still allowed.
        root = lapack.dtrtri(factor, overwrite_c=True)[0]
        _forbid(root, root.sum(axis=0))
        moving = np.ones(n)
        while steps < min(100_000_000 // n**2, n - 1):
            steps += 1
            share = moving / (n + 1 - steps)
            residual -= residual @ share
            direction = blas.dgemv(1.0, root, blas.dgemv(1.0, root, residual, trans=1))
            direction -= direction.sum() * share
            blocker = _step(K, coef, residual, lower, upper, direction)
            if blocker is None:
                break
            _forbid(root, root[blocker].copy())
            root[blocker] = moving[blocker] = 0
    return n**2 * (n / 50 + 10 + steps)


def _forbid(root: np.ndarray, normal: np.ndarray) -> None:
    """Project the rows of `root` away from `normal`, in place."""
    along = blas.dgemv(1 / (normal @ normal), root, normal)
    blas.dger(-1.0, along, normal, a=root, overwrite_a=True)


def _step(
    K: np.ndarray,
    coef: np.ndarray,
    residual: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    direction: np.ndarray,
) -> int | None:
    """Go to the best feasible point along `direction`. Name the sample that blocks the way."""
    response = blas.dsymv(1.0, K, direction)
    slope, curvature = direction @ residual, direction @ response
    if not 0 < slope < np.inf:
        return None
    bound = np.where(direction > 0, upper, lower)
    distance = np.abs(bound - coef)
    urgency = np.abs(direction) / (distance + 1e-200)
    blocker = int(urgency.argmax())
    blocked = slope * urgency[blocker] >= curvature
    step = 1 / urgency[blocker] if blocked else slope / curvature
    # Rounding must not leave a coefficient a hair inside its bound.
    arrived = step * np.abs(direction) > distance - 1e-13 * (distance + np.abs(coef))
    coef[:] = np.where(arrived & (direction != 0), bound, coef + step * direction)
    residual -= step * response
    return blocker if blocked else None
