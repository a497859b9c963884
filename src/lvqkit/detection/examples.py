"""Scored recordings as a detector learns from them, and their division by subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lvqkit.detection.context import context_means
from lvqkit.detection.scoring import event_spans
from lvqkit.detection.spans import Spans, as_spans, contains, merge
from lvqkit.detection.windows import HOP, Limits, Rows, WindowRecipe, WindowStream, baseline_mean
from lvqkit.runtime.errors import InputError

WINDOWS = (1.0, 2.0)
MAX_TRAINING_WINDOWS = 4000
_NEARBY = round(300 / HOP)


@dataclass(frozen=True)
class ScoredRecording:
    """A recording's band powers for each candidate window length, with its scored events.

    `excluded` is the time that is neither learnt from nor judged: baseline and unclear events.
    """

    subject: str
    duration: float
    powers: Mapping[float, NDArray[np.float16]]
    events: Spans
    excluded: Spans
    n_marks: int = 0

    @classmethod
    def of(
        cls,
        subject: str,
        recipe: WindowRecipe,
        chunks: Iterable[Sequence[NDArray[Any]]],
        rates: Sequence[float],
        events: ArrayLike,
        *,
        unclear: ArrayLike = (),
        limits: Sequence[Limits] | None = None,
    ) -> ScoredRecording:
        """Compute it from chunks that hold a row of samples in µV for each channel."""
        baseline = recipe.baseline
        streams = {window: WindowStream(recipe, window, rates, limits) for window in WINDOWS}
        parts: dict[float, list[Rows]] = {window: [] for window in WINDOWS}
        samples = 0
        for chunk in chunks:
            samples += len(chunk[0])
            for window, stream in streams.items():
                parts[window].append(stream.push(chunk))
        powers = {}
        for window in WINDOWS:
            rows = np.concatenate(parts.pop(window))
            rows -= baseline_mean(rows, baseline) if baseline else 0
            # A whole study is held at once; half precision keeps 0.02 dB.
            powers[window] = rows.astype(np.float16)
        excluded = merge(event_spans(unclear), [baseline] if baseline else [])
        n_marks = int((np.diff(as_spans(events)) == 0).sum())
        return cls(subject, samples / rates[0], powers, event_spans(events), excluded, n_marks)

    def rows(self, window: float) -> Rows:
        """The band powers of the windows of this length."""
        return self.powers[window].astype(np.float32)

    def targets(self, window: float) -> NDArray[np.int8]:
        """For each window, 1 in an event, 0 outside, and -1 if it is excluded or unusable."""
        powers = self.powers[window]
        times = np.arange(len(powers)) * HOP
        targets = contains(self.events, times).astype(np.int8)
        targets[contains(self.excluded, times) | np.isnan(powers[:, 0])] = -1
        return targets


@dataclass(frozen=True)
class EventStudy:
    """The scored recordings of a study, and what they have in common.

    `label` and `negative` are the study's names for the events and for the time between them.
    """

    label: str
    recipe: WindowRecipe
    recordings: tuple[ScoredRecording, ...]
    simulated: bool = False
    unclear: tuple[str, ...] = ()
    also_positive: tuple[str, ...] = ()
    mark_duration: float = 0.0
    negative: str = "non-event"

    def event_windows(self) -> Counter[str]:
        """For each subject, the windows to learn from that lie in events."""
        counts: Counter[str] = Counter()
        for recording in self.recordings:
            counts[recording.subject] += int((recording.targets(max(WINDOWS)) == 1).sum())
        return counts

    def folds(self, count: int, least: int, seed: int) -> list[set[str]]:
        """Deal the subjects into at most `count` folds, so that each fold has events."""
        windows = self.event_windows()
        if len(+windows) < least:
            raise InputError(
                f"Only {len(+windows)} of the {len(windows)} subjects have usable events of type "
                f"{self.label!r}; this step needs {least}, because a detector is calibrated and "
                "tested on subjects that it has not learnt from. Add subjects."
            )
        names = sorted(windows)
        shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
        shuffled.sort(key=lambda subject: windows[subject] == 0)
        count = min(count, len(+windows))
        return [set(shuffled[fold::count]) for fold in range(count)]


def draw_windows(targets: Sequence[NDArray[np.int8]], seed: int) -> list[NDArray[np.bool_]]:
    """Choose the windows to train on: those in events, and up to three times as many others.

    Most of the others come from near events. Drawn evenly, they would teach the classifier
    the hour and the person in which events are frequent.
    """
    rng = np.random.default_rng(seed)
    nearby = np.concatenate(
        [context_means((t == 1)[:, np.newaxis] * 1.0, [(_NEARBY, _NEARBY)])[:, 0] for t in targets]
    ).astype(np.float64)
    target = np.concatenate(targets)
    inside, outside = np.flatnonzero(target == 1), np.flatnonzero(target == 0)
    if not len(outside):
        raise InputError("The events cover all usable time: a detector needs time between them.")
    weights = nearby[outside] + nearby[outside].mean() / 4 + 1e-12
    n_inside = min(len(inside), MAX_TRAINING_WINDOWS // 3)
    n_outside = min(len(outside), 3 * n_inside, MAX_TRAINING_WINDOWS - n_inside)
    chosen = np.zeros(len(target), dtype=bool)
    chosen[rng.choice(inside, n_inside, replace=False)] = True
    chosen[rng.choice(outside, n_outside, replace=False, p=weights / weights.sum())] = True
    return np.split(chosen, np.cumsum([len(t) for t in targets])[:-1])
