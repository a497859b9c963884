"""Means over the neighbouring windows, for a whole recording or piece by piece."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reach = tuple[int, int]
"""How many windows a mean takes in before, and after, its own."""


def context_means(rows: NDArray[Any], reaches: Sequence[Reach]) -> NDArray[np.float32]:
    """Return each row's means over its neighbours, side by side: (n, d) to (n, reaches × d).

    Rows of NaN take no part in any mean, and stay NaN.
    """
    count, width = rows.shape
    usable = ~np.isnan(rows[:, 0])
    margin = max(map(max, reaches))
    # Running totals, padded so that every reach is a difference of two slices.
    totals = np.zeros((count + 2 * margin + 1, width + 1))
    body = totals[margin + 1 : margin + 1 + count]
    body[:, :width], body[:, width] = rows, 1
    body[~usable] = 0
    np.cumsum(totals, axis=0, out=totals)
    means = np.empty((count, len(reaches), width), dtype=np.float32)
    for index, (before, after) in enumerate(reaches):
        if before == after == 0:
            means[:, index] = rows
            continue
        sums = totals[margin + 1 + after :][:count] - totals[margin - before :][:count]
        np.divide(sums[:, :width], sums[:, width:].clip(1), out=means[:, index])
    means[~usable] = np.nan
    return means.reshape(count, len(reaches) * width)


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
