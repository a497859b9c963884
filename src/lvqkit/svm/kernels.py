"""The four kernels, as functions of inner products or of squared distances."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lvqkit.runtime.compiled import kernel

KERNELS = ("linear", "poly", "rbf", "sigmoid")
# (2ˣ − 1) / x on [−½, ½], interpolated at Chebyshev's points.
_POWER_OF_TWO = tuple(
    map(
        np.float32,
        (0.693147188, 0.240226508, 0.0555035711, 0.00961808256, 0.00133908634, 0.000154531629),
    )
)


@dataclass(frozen=True)
class Kernel:
    """A kernel with all its parameters as numbers."""

    name: str
    gamma: float
    degree: int
    coef0: float

    @property
    def positive_definite(self) -> bool:
        if self.name == "poly":
            return self.coef0 >= 0 or self.degree <= 1
        return self.name != "sigmoid"

    def magnitudes(self, norms: np.ndarray) -> np.ndarray:
        """For samples of these γ|x|², the size of the numbers that values are rounded from."""
        if self.name == "poly":
            with np.errstate(over="ignore"):
                return self.degree * (norms + abs(self.coef0)) ** self.degree
        return 1 + norms

    def apply(self, products: np.ndarray, factor: float, out: np.ndarray) -> np.ndarray:
        """Kernel values from inner products, or for "rbf" from minus half the squared distances.

        `factor` is the part of γ that the products do not hold yet.
        """
        if self.name == "rbf" and out.dtype == np.float32:
            np.copyto(out, products)
            _exponential(out.reshape(-1), 2 * factor)
            return out
        if self.name == "rbf":
            np.multiply(products, 2 * factor, out=out)
            return np.exp(np.clip(out, -700, 0, out=out), out=out)
        if self.name == "linear":
            return np.positive(products, out=out)
        np.multiply(products, factor, out=out)
        out += self.coef0
        if self.name == "sigmoid":
            return np.tanh(out, out=out)
        _power(out.reshape(-1), self.degree)
        return out


def spans(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices of at most `step` items, and at least one."""
    step = max(step, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


@kernel
def _power(values: np.ndarray, degree: int) -> None:
    """NumPy's power is twenty times slower for exponents above two."""
    if degree == 3:
        for k in range(len(values)):
            values[k] *= values[k] * values[k]
    elif degree == 2:
        for k in range(len(values)):
            values[k] *= values[k]
    else:
        for k in range(len(values)):
            values[k] = values[k] ** degree


@kernel(fastmath={"contract", "nnan", "nsz"})
def _exponential(values: np.ndarray, factor: float) -> None:
    """exp(factor * values) in place, for float32 values up to 0; three times as fast as NumPy's.

    It is 2ⁿ times a polynomial in the remainder, and stops at 2⁻¹⁰⁰ because subnormals are slow.
    """
    single = np.float32
    to_base_two = single(factor / np.log(2))
    # Adding this rounds to a whole number n, and leaves n + 127 in the lowest bits.
    rounder = single(1.5 * 2**23 + 127)
    c1, c2, c3, c4, c5, c6 = _POWER_OF_TWO
    for k in range(len(values)):
        exponent = min(max(values[k] * to_base_two, single(-100)), single(0))
        rounded = single(exponent + rounder)
        x = exponent - (rounded - rounder)
        fraction = single(1) + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * (c5 + x * c6)))))
        values[k] = fraction * np.int32(rounded.view(np.int32) << 23).view(np.float32)
