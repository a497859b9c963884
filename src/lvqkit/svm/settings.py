"""What the SVM's parameters and sample weights may be."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from lvqkit.runtime.errors import InputError
from lvqkit.svm.kernels import KERNELS


def _positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf


def _count(value: Any) -> bool:
    return _positive(value) and value == int(value)


def _among(*choices: str | int) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str | Real) and value in choices


_ALLOWED: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "C": ("a positive number", _positive),
    "kernel": (f"one of {', '.join(map(repr, KERNELS))}", _among(*KERNELS)),
    "gamma": (
        "'scale', 'auto' or a positive number",
        lambda value: _positive(value) or _among("scale", "auto")(value),
    ),
    "degree": ("a whole number from 1", _count),
    "coef0": (
        "a finite number",
        lambda value: isinstance(value, Real) and np.isfinite(float(value)),
    ),
    "tol": ("a positive number", _positive),
    "class_weight": (
        "None, 'balanced' or a mapping from label to weight",
        lambda value: value is None or isinstance(value, Mapping) or _among("balanced")(value),
    ),
    "cache_size": (
        "'auto' or a positive number of megabytes",
        lambda value: _positive(value) or _among("auto")(value),
    ),
    "max_iter": (
        "'auto', a positive whole number, or -1 for no limit",
        lambda value: _count(value) or _among("auto", -1)(value),
    ),
    "decision_function_shape": ("'ovr' or 'ovo'", _among("ovr", "ovo")),
}


def check_setting(name: str, value: Any) -> None:
    """Refuse a value that the parameter cannot take."""
    allowed, test = _ALLOWED[name]
    if not test(value):
        raise InputError(f"The SVM's {name} must be {allowed}; got {value!r}.")


def check_settings(svm: Any) -> None:
    """Refuse an SVM with any such value."""
    for name in _ALLOWED:
        check_setting(name, getattr(svm, name))


def checked_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    """One weight per sample; ones by default."""
    if sample_weight is None or isinstance(sample_weight, Real):
        weights = np.full(n_samples, 1.0 if sample_weight is None else float(sample_weight))
    else:
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if weights.shape != (n_samples,):
        raise InputError(f"sample_weight must have shape ({n_samples},); got {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InputError(
            "Sample weights must not be negative, and not all zero; "
            f"got values from {weights.min():g} to {weights.max():g}."
        )
    return weights
