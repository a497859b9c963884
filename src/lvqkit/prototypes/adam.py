"""Adam (Kingma and Ba, 2015) for an array of which each batch touches only some rows."""

import numpy as np

from lvqkit.runtime.compiled import kernel

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.99


class Adam:
    """The running moments of each row. A row rests, moments too, until it has a gradient."""

    def __init__(self, n_rows: int, row_size: int) -> None:
        self.shape = (n_rows, row_size)
        self._state = np.zeros((n_rows, 2, row_size), np.float32)  # mean, mean square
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
    # Each row's terms are chained, so that their sum stays in cache until it is used.
    last, earlier = np.full(len(values), -1), np.empty(len(rows), np.intp)
    for i in range(len(rows)):
        earlier[i], last[rows[i]] = last[rows[i]], i
    gradient = np.zeros(len(sizes), f32)
    for row in rows:
        if last[row] < 0:
            continue
        while last[row] >= 0:
            term, last[row] = terms[last[row]], earlier[last[row]]
            for k in range(len(sizes)):
                gradient[k] += term[k]
        decayed[row, 0] *= _MEAN_DECAY
        decayed[row, 1] *= _SQUARE_DECAY
        unbias = f32(np.sqrt(1 - decayed[row, 1]) / (1 - decayed[row, 0]))
        value, mean, square = values[row], state[row, 0], state[row, 1]
        for k in range(len(sizes)):
            # The tiny terms keep the moments clear of subnormal numbers, which are slow.
            g = gradient[k] + f32(1e-15)
            gradient[k] = 0
            mean[k] = m = mean[k] + f32(1 - _MEAN_DECAY) * (g - mean[k])
            square[k] = v = square[k] + f32(1 - _SQUARE_DECAY) * (g * g - square[k])
            value[k] -= unbias * sizes[k] * m / np.sqrt(v + f32(1e-18))
