"""From a classifier's scores to probabilities, smoothed and set against the recent past."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from lvqkit.detection.context import Reach, context_means

# A window's own score, its means over 2.5 and 6.5 s, and the background: the last minute's.
REACHES: tuple[Reach, ...] = ((0, 0), (2, 2), (6, 6), (120, 6))
# Without a ceiling, a long sleep would become its own background and fade from the trace.
_CEILING_PERCENTILE = 75


@dataclass(frozen=True)
class Calibration:
    """A logistic model on means of the score over `reaches`, the last held below `ceiling`."""

    reaches: tuple[Reach, ...]
    weights: tuple[float, ...]
    intercept: float
    ceiling: float

    def probability(self, means: NDArray[Any]) -> NDArray[np.float64]:
        """The probability for each row of the score's `context_means`."""
        logit = _capped(means, self.ceiling) @ np.array(self.weights) + self.intercept
        probability: NDArray[np.float64] = expit(logit)
        return probability


def _capped(means: NDArray[Any], ceiling: float) -> NDArray[np.float64]:
    return np.column_stack([means[:, :-1], np.minimum(means[:, -1], ceiling)]).astype(np.float64)


def calibrate(
    scores: Sequence[NDArray[Any]], targets: Sequence[NDArray[np.int8]]
) -> tuple[Calibration, list[NDArray[np.float64]]]:
    """Fit on whole recordings' held-out scores, and return their probabilities too.

    A target is 1 in an event, 0 outside and -1 where the window is not to be learnt from.
    """
    from sklearn.linear_model import LogisticRegression

    means = [context_means(score[:, np.newaxis], REACHES) for score in scores]
    y = np.concatenate(targets)
    X, y = np.concatenate(means)[y >= 0], y[y >= 0]
    ceiling = float(np.percentile(X[:, -1], _CEILING_PERCENTILE))
    centre, scale = float(X[:, 0].mean()), float(X[:, 0].std()) or 1.0
    model = LogisticRegression(solver="newton-cholesky", tol=1e-6)
    model.fit((_capped(X, ceiling) - centre) / scale, y)
    weights = model.coef_[0] / scale
    intercept = float(model.intercept_[0] - centre * weights.sum())
    calibration = Calibration(REACHES, tuple(weights.tolist()), intercept, ceiling)
    return calibration, [calibration.probability(part) for part in means]
