"""Spectra, bands, artefacts and sway measures: arrays in, arrays out."""

from typing import TYPE_CHECKING

from lvqkit.runtime.lazy import lazy_names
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

__getattr__ = lazy_names(
    __name__,
    {
        "artefacts": ["Artefact", "find_artefacts"],
        "autoregression": ["burg"],
        "spectra": ["band_powers"],
        "transformers": ["BandPowers", "SwayMeasures"],
    },
)
