"""Arithmetic on spans of time: arrays of shape (n, 2) that hold start and stop."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lvqkit.runtime.errors import InputError
from lvqkit.signals.spans import Spans, join_overlaps


def as_spans(spans: ArrayLike) -> Spans:
    """Return start and stop pairs as a float array of shape (n, 2)."""
    array = np.asarray(spans, dtype=np.float64)
    if array.size == 0:
        return np.empty((0, 2))
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"Spans must have the shape (n, 2), start and stop; got {array.shape}.")
    if not np.isfinite(array).all() or (array[:, 1] < array[:, 0]).any():
        raise ValueError("Every span needs a finite start, and a stop that is not before it.")
    return array


def merge(*groups: ArrayLike) -> Spans:
    """Sort spans and join those that overlap. Spans that only touch stay apart."""
    return join_overlaps(*map(as_spans, groups))


def contains(merged: Spans, times: NDArray[Any]) -> NDArray[np.bool_]:
    """Tell for each time whether it lies in one of the merged spans, start included."""
    return np.searchsorted(merged[:, 0], times, "right") > np.searchsorted(
        merged[:, 1], times, "right"
    )


def covered_share(spans: Spans, merged: Spans) -> NDArray[np.float64]:
    """Return the share of each span that the merged spans cover."""
    if len(merged) == 0:
        return np.zeros(len(spans))
    lengths = merged[:, 1] - merged[:, 0]
    total = np.cumsum(lengths)
    elapsed = np.interp(spans, merged.ravel(), np.column_stack([total - lengths, total]).ravel())
    share: NDArray[np.float64] = np.diff(elapsed)[:, 0] / np.maximum(np.diff(spans)[:, 0], 1e-12)
    return share


def runs(mask: NDArray[Any]) -> NDArray[np.intp]:
    """Return the first index and the one past the last of every run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def parse_span(text: str, option: str) -> tuple[float, float]:
    """Read seconds that were typed as ``START,STOP``, ``START-STOP`` or ``[START, STOP]``.

    >>> parse_span("0-60", "--baseline")
    (0.0, 60.0)
    """
    number = r"\s*(\d+(?:\.\d*)?)\s*"
    match = re.fullmatch(rf"\[?{number}[,\s-]{number}\]?", text)
    if not match or float(match[1]) >= float(match[2]):
        raise InputError(
            f"{option} takes a start and a later stop in seconds, as in 0,60; got {text!r}."
        )
    return float(match[1]), float(match[2])
