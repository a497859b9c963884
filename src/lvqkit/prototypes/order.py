"""The order in which a trainer sees the rows."""

from collections.abc import Iterator

import numpy as np

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def presentations(
    n_rows: int,
    n_steps: int,
    rng: np.random.Generator | None,
    weights: np.ndarray | None = None,
    multiple: int = 1,
) -> Iterator[np.ndarray]:
    """Yield `n_steps` row numbers in pieces, all but the last a multiple of `multiple` long.

    An epoch has `n_rows` steps and shows each row in proportion to its weight. Epochs are
    shuffled, unless `rng` is None.
    """
    cumulative = None if weights is None else np.cumsum(weights) * (n_rows / weights.sum())
    n_epochs = -(-n_steps // n_rows)
    epochs_at_once = max(1, 2**16 // n_rows)
    waiting = np.empty(0, np.intp)
    for first in range(0, n_epochs, epochs_at_once):
        epochs = np.arange(first, min(n_epochs, first + epochs_at_once))
        rows = np.tile(np.arange(n_rows), (len(epochs), 1))
        if cumulative is not None:
            # Evenly spaced draws, shifted each epoch so that the lightest rows get their turn.
            shifts = (0.5 + epochs * _GOLDEN_RATIO) % 1
            rows = np.searchsorted(cumulative, rows + shifts[:, None]).clip(max=n_rows - 1)
        if rng is not None:
            rng.permuted(rows, axis=1, out=rows)
        waiting = np.concatenate([waiting, rows.ravel()[: n_steps - first * n_rows]])
        ready = len(waiting) if epochs[-1] == n_epochs - 1 else len(waiting) // multiple * multiple
        if ready:
            yield waiting[:ready]
        waiting = waiting[ready:]
