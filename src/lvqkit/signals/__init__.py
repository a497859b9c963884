"""Spectra, bands, artefacts and sway measures: arrays in, arrays out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lvqkit.signals.bands import even_bands
from lvqkit.signals.names import SpectralLayout, feature_name, spectral_layout
from lvqkit.signals.sway import SWAY_MEASURES, cop_from_corners, cop_from_moments, sway_measures

if TYPE_CHECKING:
    from lvqkit.signals.artefacts import Artefact, find_artefacts
    from lvqkit.signals.autoregression import burg
    from lvqkit.signals.spectra import band_powers
    from lvqkit.signals.transformers import BandPowers, SwayMeasures

__all__ = [
    "SWAY_MEASURES", "Artefact", "BandPowers", "SpectralLayout", "SwayMeasures", "band_powers",
    "burg", "cop_from_corners", "cop_from_moments", "even_bands", "feature_name", "find_artefacts",
    "spectral_layout", "sway_measures",
]  # fmt: skip

# Imported on first use: Numba and scikit-learn take longer to load than a short command runs.
_MODULES = {
    "Artefact": "artefacts",
    "find_artefacts": "artefacts",
    "burg": "autoregression",
    "band_powers": "spectra",
    "BandPowers": "transformers",
    "SwayMeasures": "transformers",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
