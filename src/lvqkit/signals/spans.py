"""Spans of time: arrays of shape (n, 2) that hold start and stop."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Spans = NDArray[np.float64]

#: Taken for tables that give onsets but no length: the longer of the papers' segments.
ASSUMED_SEGMENT_LENGTH = 8.0


def no_spans() -> Spans:
    return np.empty((0, 2))


def join_overlaps(*groups: Spans) -> Spans:
    """Sort spans and join those that overlap or repeat. Spans that only touch stay apart."""
    spans = np.unique(np.concatenate([no_spans(), *groups]), axis=0)
    if not len(spans):
        return spans
    reach = np.maximum.accumulate(spans[:, 1])
    # Rounding in onset + duration must not make neighbours overlap.
    apart = (spans[1:, 0] >= reach[:-1] - 1e-9) & (spans[1:, 0] > spans[:-1, 0])
    first = np.flatnonzero(np.r_[True, apart])
    return np.column_stack([spans[first, 0], reach[np.r_[first[1:], len(spans)] - 1]])


def overlaps(spans: Spans, joined: Spans, closed: bool = False) -> NDArray[np.bool_]:
    """Tell for each span whether it shares time with one of `joined`; if `closed`, an instant."""
    slack = 1e-9 if closed else -1e-9
    begun = np.searchsorted(joined[:, 0], spans[:, 1] + slack)
    return begun > np.searchsorted(joined[:, 1], spans[:, 0] - slack)


def remainder(span: Sequence[float], joined: Spans) -> Spans:
    """The parts of one span that lie outside all of `joined`."""
    inside = joined[np.searchsorted(joined[:, 1], span[0]) : np.searchsorted(joined[:, 0], span[1])]
    parts: Spans = np.r_[span[0], inside.ravel(), span[1]].reshape(-1, 2)
    return parts[parts[:, 1] > parts[:, 0]]
