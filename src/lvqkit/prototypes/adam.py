"""Adam (Kingma and Ba, 2015) for an array of which each batch touches only some rows."""

import numpy as np

from lvqkit.runtime.compiled import kernel

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99


class Adam:
    """The running moments of each row. A row rests, moments too, until it has a gradient."""

    def __init__(self, n_rows: int, row_size: int) -> None:
        self.shape = (n_rows, row_size)
        self._state = np.zeros((n_rows, 3, row_size), np.float32)  # gradient, mean, mean square
        self._decayed = np.ones((n_rows, 2))

    def step(
        self, values: np.ndarray, terms: np.ndarray, rows: np.ndarray, sizes: np.ndarray
    ) -> None:
        """Move `values` downhill, in steps of about `sizes`, one for each column.

        `terms[i]` is a part of the gradient by `values[rows[i]]`.
        """
        terms = terms.reshape(len(rows), -1)
        _step(values.reshape(self.shape), terms, rows, sizes, self._state, self._decayed)


@kernel(fastmath=True)
def _step(
    values: np.ndarray, terms: np.ndarray, rows: np.ndarray, sizes: np.ndarray,
    state: np.ndarray, decayed: np.ndarray,
) -> None:  # fmt: skip
    f32 = np.float32
    waiting = np.zeros(len(values), np.bool_)
    for i in range(len(rows)):
        waiting[rows[i]] = True
        gradient = state[rows[i], 0]
        for k in range(len(sizes)):
            gradient[k] += terms[i, k]
    for row in rows:
        if not waiting[row]:
            continue
        waiting[row] = False
        decayed[row, 0] *= _MEAN_DECAY
        decayed[row, 1] *= _SQUARE_DECAY
        unbias = f32(np.sqrt(1 - decayed[row, 1]) / (1 - decayed[row, 0]))
        value, gradient, mean, square = values[row], state[row, 0], state[row, 1], state[row, 2]
        for k in range(len(sizes)):
            # The tiny terms keep the moments clear of subnormal numbers, which are slow.
            g = gradient[k] + f32(1e-15)
            gradient[k] = 0
            mean[k] = m = mean[k] + f32(1 - _MEAN_DECAY) * (g - mean[k])
            square[k] = v = square[k] + f32(1 - _SQUARE_DECAY) * (g * g - square[k])
            value[k] -= unbias * sizes[k] * m / np.sqrt(v + f32(1e-18))
