"""Means over the neighbouring windows, for a whole recording or piece by piece."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lvqkit.runtime.compiled import kernel, read_only

Reach = tuple[int, int]
"""How many windows a mean takes in before, and after, its own."""


def context_means(rows: NDArray[Any], reaches: Sequence[Reach]) -> NDArray[np.float32]:
    """Return each row's means over its neighbours, side by side: (n, d) to (n, reaches × d).

    Rows of NaN take no part in any mean, and stay NaN.
    """
    means = np.empty((len(rows), len(reaches), rows.shape[1]), dtype=np.float32)
    rows = read_only(np.asarray(rows, dtype=np.float32))
    for index, (before, after) in enumerate(reaches):
        _slide(rows, before, after, means, index)
    return means.reshape(len(rows), len(reaches) * rows.shape[1])


@kernel
def _slide(rows: NDArray[Any], before: int, after: int, means: NDArray[Any], index: int) -> None:
    # Sums of float32 values in float64 are all but exact, so they do not depend on their history.
    total, count = np.zeros(rows.shape[1]), 0
    for at in range(-after, len(rows)):
        for row, sign in (at + after, 1), (at - before - 1, -1):
            if 0 <= row < len(rows) and not np.isnan(rows[row, 0]):
                count += sign
                for column in range(len(total)):
                    total[column] += sign * rows[row, column]
        if at >= 0:
            share = np.nan if np.isnan(rows[at, 0]) else 1 / count
            for column in range(len(total)):
                means[at, index, column] = total[column] * share


class ContextStream:
    """Gives the `context_means` of consecutive pieces, each row once its neighbours are known."""

    def __init__(self, reaches: Sequence[Reach], width: int) -> None:
        self._reaches = reaches
        self._before, self._after = map(max, zip(*reaches, strict=True))
        self._rows = np.empty((0, width), dtype=np.float32)
        self._given = 0

    def push(self, rows: NDArray[Any], *, last: bool = False) -> NDArray[np.float32]:
        """Take the next rows, and return the means that have become final."""
        self._rows = np.concatenate([self._rows, rows])
        ready = max(self._given, len(self._rows) - (0 if last else self._after))
        means = context_means(self._rows, self._reaches)[self._given : ready]
        dropped = max(0, ready - self._before)
        self._rows, self._given = self._rows[dropped:], ready - dropped
        return means
