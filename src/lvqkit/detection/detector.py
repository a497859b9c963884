"""A trained detector: all that is needed to turn signals into events."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lvqkit.detection.calibration import Calibration
from lvqkit.detection.context import Reach
from lvqkit.detection.results import Driver
from lvqkit.detection.tracker import EventRule
from lvqkit.detection.windows import HOP, Rows, WindowRecipe
from lvqkit.runtime.errors import InputError

_DRIVERS = 5


@dataclass(frozen=True)
class Context:
    """What the classifier sees of a window: its band powers, averaged over `seconds`, less drift.

    A baseline ages. The drift is a share of the mean deviation from it over the last minute,
    counted only up to a limit (in log10 of power), so that a long event is not taken for drift.
    """

    seconds: float
    drift_share: float = 0.6
    drift_limit: float = 0.25
    drift_seconds: float = 60.0

    @property
    def reaches(self) -> tuple[Reach, ...]:
        """The means of band powers that `features` takes."""
        half = int(self.seconds / HOP) // 2
        return (half, half), (int(self.drift_seconds / HOP), 0)

    def features(self, means: Rows) -> Rows:
        """The classifier's input, from the `context_means` over `reaches`."""
        local, recent = np.hsplit(means, 2)
        features: Rows = local - self.drift_share * recent.clip(-self.drift_limit, self.drift_limit)
        return features


def score_usable(score: Callable[[Rows], NDArray[Any]], features: Rows) -> Rows:
    """Apply `score` to the rows that are not NaN; the others get NaN."""
    usable = ~np.isnan(features[:, 0])
    scores = np.full(len(features), np.nan, dtype=np.float32)
    if usable.any():
        scores[usable] = score(features if usable.all() else features[usable])
    return scores


@dataclass(frozen=True, eq=False)
class WindowClassifier:
    """A fitted two-class estimator, with the centre and scale of its input."""

    estimator: Any
    centre: Rows
    scale: Rows

    def __call__(self, features: Rows) -> NDArray[Any]:
        """A score for each row; higher speaks for an event."""
        scaled = features - self.centre
        scaled /= self.scale
        if hasattr(self.estimator, "decision_function"):
            return np.asarray(self.estimator.decision_function(scaled))
        return np.asarray(self.estimator.predict_proba(scaled)[:, 1])


@dataclass(frozen=True, eq=False)
class Detector:
    """Comes from `train_detector` or `lvqkit train`; `StreamingDetector` applies it.

    Attributes
    ----------
    label, method : str
        The type of event that it finds, and the name of its classifier.
    recipe : WindowRecipe
        Channels, bands and the baseline rule.
    window : float
        Seconds of a window.
    context : Context
    classifier, calibration, rule
        From windows to scores, from scores to probabilities, from probabilities to events.
    resting, influence : ndarray of shape (n_channels × n_bands,)
        The powers from which an event's are measured, and the weight of each in a linear
        approximation of the classifier. They only serve to name an event's drivers.
    simulated : bool
        Whether it has learnt from simulated data.
    unclear, also_positive : tuple of str
        The study's event types of these roles, which `lvqkit score` treats alike.
    mark_duration : float
        The seconds that the study gives an event without a duration, as `lvqkit score` then does.
    """

    label: str
    method: str
    recipe: WindowRecipe
    window: float
    context: Context
    classifier: WindowClassifier
    calibration: Calibration
    rule: EventRule
    resting: NDArray[np.float64]
    influence: NDArray[np.float64]
    simulated: bool = False
    unclear: tuple[str, ...] = ()
    also_positive: tuple[str, ...] = ()
    mark_duration: float = 0.0

    @property
    def delay(self) -> float:
        """Seconds of signal after an event's end that are needed to report it."""
        stages = self.context.reaches, self.calibration.reaches
        ahead = sum(max(after for _, after in reaches) for reaches in stages)
        return self.window / 2 + (ahead + 0.5) * HOP

    @property
    def settings(self) -> dict[str, float]:
        """What training chose, in seconds and probabilities."""
        return {"window": self.window, "context": self.context.seconds, **vars(self.rule)}

    def with_baseline(self, baseline: tuple[float, float]) -> Detector:
        """The same detector, for a recording whose span of known wakefulness lies elsewhere."""
        start, stop = map(float, baseline)
        if self.recipe.baseline is None:
            raise InputError(
                "This detector was trained without a baseline, so it cannot use one. Leave the "
                "baseline out, or set `baseline` under [features] in the study and train again."
            )
        if not (start >= 0 and start + self.window <= stop < np.inf):
            raise InputError(
                f"A baseline starts at 0 s or later and lasts at least {self.window:g} s; "
                f"got {start:g} to {stop:g} s."
            )
        return replace(self, recipe=replace(self.recipe, baseline=(start, stop)))

    def drivers(self, powers: Rows) -> tuple[Driver, ...]:
        """The channels and bands that speak most for an event with these mean band powers."""
        change = powers - self.resting
        evidence = np.maximum(change * self.influence, 0)
        total, drivers = float(evidence.sum()), []
        for index in np.argsort(-evidence)[: min(_DRIVERS, np.count_nonzero(evidence))].tolist():
            channel, band = divmod(index, len(self.recipe.bands))
            low, high = self.recipe.bands[band]
            share, decibels = float(evidence[index]) / total, 10 * float(change[index])
            drivers.append(Driver(self.recipe.channels[channel], low, high, share, decibels))
        return tuple(drivers)
