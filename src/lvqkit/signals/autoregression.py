"""Burg's autoregressive model, for many segments at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lvqkit.runtime.compiled import VECTOR_MATH, kernel
from lvqkit.runtime.errors import InputError
from lvqkit.signals.blocks import as_segments, map_rows


def burg(segments: ArrayLike, order: int = 20) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit x[t] = a[0] x[t-1] + ... + a[order-1] x[t-order] + e[t] to each segment less its mean.

    Takes shape (..., n_samples). Returns the coefficients a, (..., order), and the variance
    of e, (...): the mean square of the forward and backward prediction errors.

    >>> coefficients, _ = burg(np.cos(np.pi / 3 * np.arange(6000)), order=2)
    >>> coefficients.round(2).tolist()
    [1.0, -1.0]
    """
    array = as_segments(segments)
    if not 1 <= order < array.shape[-1]:
        raise InputError(
            f"order must be at least 1 and less than a segment's {array.shape[-1]} samples, "
            f"got {order}."
        )
    fitted = map_rows(lambda rows: _fit(rows, order), array, (order + 1,))
    return fitted[..., :order], fitted[..., order]


@kernel(fastmath=VECTOR_MATH)
def _fit(rows: NDArray[np.float64], order: int) -> NDArray[np.float64]:
    """Per row: the coefficients, then the variance."""
    n = rows.shape[1]
    fitted = np.zeros((len(rows), order + 1))
    forward, backward, previous = np.empty(n), np.empty(n), np.empty(order)
    for row in range(len(rows)):
        x, a = rows[row], fitted[row]
        mean = 0.0
        for t in range(n):
            mean += x[t]
        mean /= n
        for t in range(n):
            forward[t] = backward[t] = x[t] - mean
        for m in range(order):
            # Shifting the view instead of the data pairs f[t] with b[t-1].
            ahead = forward[m + 1 :]
            cross = energy = 0.0
            for t in range(len(ahead)):
                cross += ahead[t] * backward[t]
                energy += ahead[t] * ahead[t] + backward[t] * backward[t]
            reflection = 2 * cross / energy if energy != 0 else 0.0
            for t in range(len(ahead)):
                f, b = ahead[t], backward[t]
                ahead[t], backward[t] = f - reflection * b, b - reflection * f
            for k in range(m):
                previous[k] = a[k]
            for k in range(m):
                a[k] -= reflection * previous[m - 1 - k]
            a[m] = reflection
            a[order] = abs(1 - reflection * reflection) * energy / (2 * len(ahead))
    return fitted
