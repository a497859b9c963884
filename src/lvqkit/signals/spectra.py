"""Logarithmic band powers of segments, from four spectral estimators."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from lvqkit.runtime.compiled import VECTOR_MATH, kernel, read_only
from lvqkit.runtime.errors import InputError
from lvqkit.signals.autoregression import burg
from lvqkit.signals.bands import band_bins, check_bands
from lvqkit.signals.blocks import as_segments, map_rows

Estimator = Literal["periodogram", "welch", "multitaper", "burg"]
Averaging = Literal["log-then-mean", "mean-then-log"]
Floats = NDArray[np.float64]

# Stands in for a power of zero, in a row that has been scaled to a mean square of one.
_LEAST_POWER = 1e-30
# A bin this far below the row's mean has lost its digits in a single-precision FFT.
_SINGLE_PRECISION_RANGE = 1e-7


def band_powers(
    segments: ArrayLike,
    rate: float,
    bands: ArrayLike | None = None,
    *,
    estimator: Estimator = "periodogram",
    averaging: Averaging = "log-then-mean",
    welch_window: float | None = None,
    time_bandwidth: float = 4.0,
    order: int = 20,
    resample: float | None = None,
) -> Floats:
    """Return log10 of the power spectral density in each band, shape (..., n_bands).

    The density is one-sided, in unit²/Hz, of the segment less its mean. A segment's result
    does not depend on the others. One with NaN gives NaN and a constant one very low values;
    `find_artefacts` finds both.

    Parameters
    ----------
    segments : array (..., n_samples); overlapping views of a long signal are not copied whole.
    rate : samples per second.
    bands : pairs (low, high) in Hz, each holding low <= f < high. Default: 35 of 1 Hz from 0.5.
    estimator : "periodogram" (Hann window), "welch", "multitaper" or "burg".
    averaging : "log-then-mean", as in the papers, or "mean-then-log".
    welch_window : seconds of Welch's half-overlapping Hann windows. Default: 2, or more where
        the narrowest band needs it to hold two bins.
    time_bandwidth : NW of the multitaper estimate, which averages 2 NW - 1 Slepian tapers.
    order : order of Burg's model.
    resample : rate to which segments are converted first. Default: none.

    Examples
    --------
    >>> alpha = np.sin(2 * np.pi * 10 * np.arange(1024) / 128)
    >>> band_powers(alpha, 128, [(9.5, 10.5)], averaging="mean-then-log").round(3).tolist()
    [-0.301]
    """
    for name, value, kind in (
        ("estimator", estimator, Estimator),
        ("averaging", averaging, Averaging),
    ):
        if value not in get_args(kind):
            raise InputError(f"{name} must be one of {get_args(kind)}, got {value!r}.")
    array, edges = as_segments(segments), check_bands(bands, rate)
    ratio = Fraction(1)
    if resample is not None:
        check_bands(edges, resample)
        ratio = Fraction(resample / rate).limit_denominator(2048)
    n_samples, rate = math.ceil(array.shape[-1] * ratio), rate * float(ratio)
    log_first = averaging == "log-then-mean"
    narrowest = float(np.diff(edges).min())
    if estimator == "burg":
        # The model has a value at any frequency, so a narrow band need not go without.
        n_grid = max(n_samples, math.ceil(8 * rate / narrowest))
        estimate = _autoregressive(edges, rate, n_grid, order, log_first)
    else:
        if estimator == "welch":
            seconds = welch_window or max(2, 2 / narrowest)
            n_samples = min(n_samples, max(2, round(seconds * rate)))
        tapers = _tapers(n_samples, time_bandwidth if estimator == "multitaper" else None)
        estimate = _tapered(edges, rate, tapers, log_first)
    return map_rows(lambda rows: estimate(_resampled(rows, ratio)), array, (len(edges),))


def _resampled(rows: Floats, ratio: Fraction) -> Floats:
    if ratio == 1:
        return rows
    from scipy.signal import resample_poly

    # An offset would pass through the filter's ripple as a tone.
    centred = rows - rows.mean(axis=1, keepdims=True)
    return resample_poly(centred, ratio.numerator, ratio.denominator, axis=1, padtype="line")


@lru_cache(maxsize=16)
def _tapers(n_samples: int, time_bandwidth: float | None) -> Floats:
    """Hann's window or the Slepian sequences, as rows whose squares sum to 1 over all of them."""
    if time_bandwidth is None:
        tapers = np.hanning(n_samples + 1)[np.newaxis, :-1]
    elif 1 <= time_bandwidth < n_samples / 2:
        from scipy.signal.windows import dpss

        tapers = dpss(n_samples, time_bandwidth, int(2 * time_bandwidth) - 1, sym=False)
    else:
        raise InputError(
            f"time_bandwidth must be at least 1 and less than half of a segment's {n_samples} "
            f"samples, got {time_bandwidth}."
        )
    return np.ascontiguousarray(tapers / np.linalg.norm(tapers))


def _tapered(bands: Floats, rate: float, tapers: Floats, log_first: bool) -> Callable[..., Floats]:
    bins = band_bins(bands, rate, tapers.shape[1])
    hop = tapers.shape[1] - tapers.shape[1] // 2

    def estimate(rows: Floats, dtype: type[np.floating[Any]] = np.float32) -> Floats:
        n_frames = (rows.shape[1] - tapers.shape[1]) // hop + 1
        frames = np.empty((len(rows), n_frames * len(tapers), tapers.shape[1]), dtype)
        scales = _taper(read_only(rows), tapers, hop, frames)
        powers, least = _pool(scipy.fft.rfft(frames), bins, 0.5, log_first)
        powers += np.log10(scales * (2 / (rate * n_frames)))[:, np.newaxis]
        imprecise = least < _SINGLE_PRECISION_RANGE * n_frames
        if dtype is np.float32 and imprecise.any():
            powers[imprecise] = estimate(rows[imprecise], np.float64)
        return powers

    return estimate


def _autoregressive(
    bands: Floats, rate: float, n_grid: int, order: int, log_first: bool
) -> Callable[..., Floats]:
    bins = band_bins(bands, rate, n_grid)

    def estimate(rows: Floats) -> Floats:
        coefficients, variances = burg(rows, order)
        polynomials = np.column_stack([np.ones(len(rows)), -coefficients])
        denominators = np.abs(scipy.fft.rfft(polynomials, n_grid)[:, np.newaxis, : bins.max()])
        response = (1 / np.maximum(denominators, 1e-15)).astype(np.complex128)
        powers, _ = _pool(response, bins, 1.0, log_first)
        powers += np.log10(np.maximum(variances, _LEAST_POWER**2) * 2 / rate)[:, np.newaxis]
        return powers

    return estimate


@kernel(fastmath=VECTOR_MATH)
def _taper(rows: Floats, tapers: Floats, hop: int, frames: NDArray[Any]) -> Floats:
    """Fill `frames` with centred, scaled, tapered pieces; return each row's mean square.

    Centring in double precision lets a single-precision FFT bear any offset.
    """
    n_tapers, length = tapers.shape
    scales = np.empty(len(rows))
    for row in range(len(rows)):
        x = rows[row]
        first, total, square = x[0], 0.0, 0.0
        for t in range(len(x)):
            total += x[t] - first
            square += (x[t] - first) * (x[t] - first)
        scales[row] = abs(square - total * total / len(x)) / len(x) + _LEAST_POWER**2
        gain = 1 / math.sqrt(scales[row])
        for frame in range(frames.shape[1] // n_tapers):
            piece = x[frame * hop :]
            if length < len(x):
                total = 0.0
                for t in range(length):
                    total += piece[t] - first
            mean = first + total / length
            for k in range(n_tapers):
                out, taper = frames[row, frame * n_tapers + k], tapers[k]
                for t in range(length):
                    out[t] = (piece[t] - mean) * taper[t] * gain
    return scales


@kernel
def _pool(
    spectra: NDArray[Any], bins: NDArray[np.intp], weight_at_zero: float, log_first: bool
) -> tuple[Floats, Floats]:
    """Sum powers over axis 1 and pool them in bands; return also each row's least power."""
    pooled, least = np.empty((len(spectra), len(bins))), np.empty(len(spectra))
    top = 0
    for band in range(len(bins)):
        top = max(top, bins[band, 1])
    power = np.empty(top)
    for row in range(len(spectra)):
        power[:] = _LEAST_POWER
        for frame in range(spectra.shape[1]):
            spectrum = spectra[row, frame]
            for k in range(top):
                power[k] += (
                    spectrum[k].real * spectrum[k].real + spectrum[k].imag * spectrum[k].imag
                )
        power[0] *= weight_at_zero
        smallest = np.inf
        for band in range(len(bins)):
            inside = power[bins[band, 0] : bins[band, 1]]
            total, product = 0.0, 1.0
            if log_first:
                # One logarithm of a product replaces one logarithm per bin.
                low = np.inf
                for k in range(len(inside)):
                    product *= inside[k]
                    low = min(low, inside[k])
                    if k % 8 == 7:
                        total, product = total + math.log(product), 1.0
                total += math.log(product) if len(inside) % 8 else 0.0
                total /= len(inside)
            else:
                for k in range(len(inside)):
                    total += inside[k]
                low = total / len(inside)
                total = math.log(low)
            smallest = min(smallest, low)
            pooled[row, band] = total * (1 / math.log(10))
        least[row] = smallest
    return pooled, least
