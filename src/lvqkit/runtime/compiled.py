"""Numba kernels: compiled on first use, cached on disk where possible, and free of the GIL."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numba import njit

# Sums may be reordered, which lets them use vector instructions. NaN and infinity still count.
VECTOR_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function; as `@kernel`, or with Numba's options, `@kernel(fastmath=VECTOR_MATH)`.

    Numba's cache misses an edit to a kernel that is called from another file, so kernels that
    call each other share a file.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = njit(nogil=True, error_model="numpy", **options)(function)
    if hasattr(compiled, "enable_caching"):  # absent under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # no folder is writable
            compiled.enable_caching()
    return compiled


def read_only(array: np.ndarray) -> np.ndarray:
    """A row-major, read-only view, so that one compiled version serves every caller's arrays."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
