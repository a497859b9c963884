"""Which relevances exceed those that a model finds in shuffled labels."""

from collections.abc import Sequence

import numpy as np

from lvqkit.relevance.results import Significance
from lvqkit.signals.names import spectral_layout
from lvqkit.validation.results import Floats


def adjusted_p_values(relevances: Floats) -> Floats:
    """Westfall and Young's step-down max-T p-values, of shape (n_features,).

    The first row of `relevances` (1 + n_shuffles, n_features) is from the true labels. Features
    are standardised over all rows alike, which keeps the test exact where labels mean nothing.
    """
    sd = relevances.std(axis=0)
    scores = (relevances - relevances.mean(axis=0)) / np.where(sd > 1e-12, sd, np.inf)
    weakest_first = np.argsort(scores[0], kind="stable")
    maxima = np.maximum.accumulate(scores[:, weakest_first], axis=1)
    p_values = np.mean(maxima >= maxima[0] - 1e-9, axis=0)
    adjusted = np.empty(len(p_values))
    adjusted[weakest_first] = np.maximum.accumulate(p_values[::-1])[::-1]
    return adjusted


def significance(
    relevances: Floats, names: Sequence[str], scheme: str, changed: float
) -> Significance:
    """Test single features and, for band powers, whole channels and whole bands."""
    channels, bands = {}, {}
    if layout := spectral_layout(names):
        rows = layout.channel_names
        centres = np.unique(layout.frequencies[layout.spectral])
        by_channel = relevances @ (layout.channels[:, None] == np.array(rows))
        by_band = relevances @ (layout.frequencies[:, None] == centres)
        if len(rows) > 1:
            channels = dict(zip(rows, adjusted_p_values(by_channel).tolist(), strict=True))
        if len(centres) > 1:
            bands = dict(zip(centres.tolist(), adjusted_p_values(by_band).tolist(), strict=True))
    features = adjusted_p_values(relevances)
    return Significance(features, channels, bands, len(relevances) - 1, scheme, changed)
