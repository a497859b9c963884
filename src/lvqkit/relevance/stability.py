"""How well relevance vectors from different training data agree."""

from collections.abc import Iterable

import numpy as np
from scipy.stats import rankdata

from lvqkit.relevance.results import Stability
from lvqkit.validation.results import Floats


def stability(pairs: Iterable[tuple[Floats, Floats] | Floats]) -> Stability:
    """The mean agreement of pairs of relevance vectors.

    >>> stability([(np.array([0.6, 0.3, 0.1]), np.array([0.5, 0.4, 0.1]))]).top_overlap
    1.0
    """
    vectors = list(pairs)
    n_top = int(np.clip(len(vectors[0][0]) // 4, 1, 10))
    figures = [
        (_correlation(a, b), _correlation(rankdata(a), rankdata(b)), _overlap(a, b, n_top))
        for a, b in vectors
    ]
    correlation, rank_correlation, overlap = np.mean(figures, axis=0).tolist()
    return Stability(correlation, rank_correlation, overlap, n_top)


def _correlation(a: Floats, b: Floats) -> float:
    """Equal relevances rank nothing, and so agree with nothing."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def _overlap(a: Floats, b: Floats, n_top: int) -> float:
    """Features that tie at the border share the places that are left."""
    inside = [
        ((n_top + 1 - rankdata(-v, "min")) / (rankdata(-v, "max") - rankdata(-v, "min") + 1))
        for v in (a, b)
    ]
    return float(inside[0].clip(0, 1) @ inside[1].clip(0, 1)) / n_top
