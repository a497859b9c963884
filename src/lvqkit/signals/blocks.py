"""Walk through an array of segments in pieces that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lvqkit.runtime.compiled import read_only
from lvqkit.runtime.errors import InputError

BLOCK_SAMPLES = 2**17


def as_segments(segments: ArrayLike) -> NDArray[Any]:
    """Check that `segments` holds real numbers with time on the last axis; never copy an array."""
    array = np.asarray(segments)
    if array.ndim == 0 or array.shape[-1] < 2 or array.dtype.kind not in "fiu":
        raise InputError(
            "segments must be real numbers of shape (..., n_samples) with at least 2 samples, "
            f"got {array.dtype} of shape {array.shape}."
        )
    return array


def map_rows(
    function: Callable[[NDArray[np.float64]], NDArray[Any]],
    segments: NDArray[Any],
    shape: tuple[int, ...],
    dtype: DTypeLike = np.float64,
) -> NDArray[Any]:
    """Apply `function` to blocks of rows; it gives `shape` values for each segment.

    Overlapping views of a long signal are copied one block at a time, and compiled code sees
    only one kind of array: read-only, C-ordered float64.
    """
    result = np.empty((segments.size // segments.shape[-1], *shape), dtype)
    done = 0
    for block in _blocks(segments) if segments.size else ():
        rows = read_only(np.ascontiguousarray(block, np.float64)).reshape(-1, segments.shape[-1])
        result[done : done + len(rows)] = function(rows)
        done += len(rows)
    return result.reshape((*segments.shape[:-1], *shape))


def _blocks(segments: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if segments.ndim == 1 or segments.flags.c_contiguous:
        segments = segments.reshape(-1, segments.shape[-1])
    if segments.ndim > 2 and segments[0].size > BLOCK_SAMPLES:
        for part in segments:
            yield from _blocks(part)
        return
    step = max(1, BLOCK_SAMPLES // segments[0].size)
    # The FFT takes several rows at a time; a remainder would run at a fraction of its speed.
    step -= step % 8 if step > 8 else 0
    for start in range(0, len(segments), step):
        yield segments[start : start + step]
