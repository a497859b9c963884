"""Kernel values in blocks, by one matrix product and one pass over its result."""

from functools import cached_property

import numpy as np

from lvqkit.runtime.compiled import VECTOR_MATH, kernel, read_only
from lvqkit.runtime.errors import InputError
from lvqkit.svm.kernels import Kernel, spans

# Beyond this γ|x|², the expansion of a squared distance loses too many digits even in float64.
_FAR = 1e6


class Embedding:
    """Samples in a form whose matrix product gives the kernel's argument.

    `single` asks for float32, which is granted unless the values could overflow or lose most of
    their digits. `norms` are γ|x − centre|².
    """

    def __init__(self, kernel: Kernel, X: np.ndarray, single: bool) -> None:
        self.kernel, self.X = kernel, X
        # A shift changes no Gaussian kernel value, and of a linear machine only the intercept.
        self.centre = X.mean(axis=0) if kernel.name in ("rbf", "linear") else np.zeros(X.shape[1])
        self._scale = 1.0 if kernel.name == "linear" else np.sqrt(kernel.gamma)
        self.norms = self._scale**2 * -2 * _by_differences(self.centre[None], X)[0]
        self.magnitudes = kernel.magnitudes(self.norms)
        largest = self.magnitudes.max()
        if not largest < 1e150:
            raise InputError(
                f"The {kernel.name} kernel overflows on these data, whose values reach "
                f"{np.abs(X).max():.3g}. Standardise the features, or lower gamma or degree."
            )
        self._far = kernel.name == "rbf" and largest > _FAR
        # A large sample spoils polynomial values with the others only by the root of its size.
        limit = {"linear": 0, "poly": 1e8}.get(kernel.name, 1e4)
        self.single = single and largest < limit
        self.dtype = np.dtype(np.float32 if self.single else np.float64)

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def points(self) -> np.ndarray:
        """The samples as right factors of the product."""
        return self._embed(self.X)

    def left(self, rows: np.ndarray | slice) -> np.ndarray:
        """Some of the samples as left factors."""
        chosen = self.points[rows]
        return self._swapped(chosen.copy() if isinstance(rows, slice) else chosen)

    def queries(self, X: np.ndarray) -> np.ndarray:
        """Other samples as left factors."""
        return self._swapped(self._embed(X))

    def products(
        self, left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """What `Kernel.apply` takes, with γ included."""
        if self._far:
            return np.multiply(_by_differences(left, right), self.kernel.gamma, out=out)
        return np.matmul(left, right.T, out=out)

    def values(
        self, left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """The kernel between each left and each right factor."""
        out = self.products(left, right, out)
        for rows in spans(len(out), (1 << 16) // out.shape[1]):
            self.kernel.apply(out[rows], 1.0, out[rows])
        return out

    @property
    def tile_size(self) -> int:
        """Values per block. Wide samples need large products; narrow ones must stay in cache."""
        return int(np.clip(self.X.shape[1] << 13, 1 << 17, 1 << 22))

    def _embed(self, X: np.ndarray) -> np.ndarray:
        if self._far:
            return X
        extra = 2 if self.kernel.name == "rbf" else 0
        points = np.empty((len(X), X.shape[1] + extra), self.dtype)
        _shift_and_scale(read_only(X), self.centre, self._scale, points)
        return points

    def _swapped(self, points: np.ndarray) -> np.ndarray:
        # (z, -|z|²/2, 1) · (z', 1, -|z'|²/2) = -|z - z'|²/2
        if self.kernel.name == "rbf" and not self._far:
            points[:, -2], points[:, -1] = points[:, -1], 1
        return points


def direct_values(kernel: Kernel, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The kernel between rows of A and of B with no preparation, which suits very few rows."""
    products = _by_differences(A, B) if kernel.name == "rbf" else A @ B.T
    return kernel.apply(products, kernel.gamma, products)


def single_noise(coef: np.ndarray, magnitudes: np.ndarray) -> float:
    """The typical error of Σ coef K(x, ·) where each kernel value is rounded to float32."""
    return float(np.finfo(np.float32).eps * np.linalg.norm(coef * magnitudes))


def _by_differences(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    out = np.empty((len(A), len(B)))
    A, B = read_only(A), read_only(B)
    for rows in spans(len(A), (1 << 28) // B.size):  # Ctrl-C is heard between calls
        _minus_half_squared_distances(A[rows], B, out[rows])
    return out


@kernel(fastmath=VECTOR_MATH)
def _minus_half_squared_distances(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(B)):
        for i in range(len(A)):
            total = 0.0
            for k in range(A.shape[1]):
                difference = A[i, k] - B[j, k]
                total += difference * difference
            out[i, j] = -0.5 * total


@kernel(fastmath=VECTOR_MATH)
def _shift_and_scale(X: np.ndarray, centre: np.ndarray, scale: float, out: np.ndarray) -> None:
    width = X.shape[1]
    # For the Gaussian kernel this is as good as infinity, and its square does not overflow.
    limit = 1e15 if out.shape[1] > width else np.inf
    for i in range(len(X)):
        total = 0.0
        for k in range(width):
            value = min(max((X[i, k] - centre[k]) * scale, -limit), limit)
            out[i, k] = value
            total += value * value
        if out.shape[1] > width:
            out[i, width] = 1
            out[i, width + 1] = -0.5 * total
