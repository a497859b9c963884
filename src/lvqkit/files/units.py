"""Physical units as recording systems spell them."""

import re
import unicodedata

MICROVOLT = "µV"

_UNITS = {
    (MICROVOLT, 1e6): "v volt volts",
    (MICROVOLT, 1e3): "mv millivolt millivolts",
    (MICROVOLT, 1.0): "uv microv microvolt microvolts muv",
    (MICROVOLT, 1e-3): "nv",
    ("N", 1.0): "n newton",
    ("N", 1e3): "kn",
    ("N", 9.80665): "kg kgf",
    ("N", 4.4482216152605): "lb lbf lbs",
    ("Nm", 1.0): "nm",
    ("Nm", 1e-2): "ncm",
    ("Nm", 1e-3): "nmm",
    ("m", 1.0): "m",
    ("m", 1e-2): "cm",
    ("m", 1e-3): "mm",
    ("m", 0.0254): "in inch",
}
_SECONDS = {
    1e-6: "us",
    1e-3: "ms msec millisecond milliseconds",
    1.0: "s sec secs sek second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hour hours",
}
_BASE_UNITS = {name: unit for unit, names in _UNITS.items() for name in names.split()}
_TIME_UNITS = {name: factor for factor, names in _SECONDS.items() for name in names.split()}


def _spelling(unit: str) -> str:
    folded = unicodedata.normalize("NFKC", unit).casefold()
    return re.sub(r"[\s.*·⋅-]", "", folded).replace("\N{GREEK SMALL LETTER MU}", "u")


def to_base_unit(unit: str) -> tuple[str, float] | None:
    """Return the base unit (µV, N, Nm or m) and the factor to it, or None for an unknown unit.

    >>> to_base_unit("mV"), to_base_unit("")
    (('µV', 1000.0), None)
    """
    return _BASE_UNITS.get(_spelling(unit))


def to_seconds(unit: str) -> float | None:
    """Return the seconds in a unit of time, or None if it is not one."""
    return _TIME_UNITS.get(_spelling(unit))
