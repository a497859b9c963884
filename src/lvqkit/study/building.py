"""A whole study's feature table."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lvqkit.files.feature_tables import FeatureTable
from lvqkit.files.names import listed, name_key
from lvqkit.study.definition import Study, refuse
from lvqkit.study.extraction import describe_left_out
from lvqkit.study.survey import Surveyed, survey


@dataclass(frozen=True, eq=False)
class StudyFeatures:
    """A study's feature table, and what must be known to use it.

    Attributes
    ----------
    table : a row per usable segment, in the manifest's order and then by onset.
    left_out : the number of segments or events that have no row, by reason.
    segment_length : seconds; None where a whole recording is one segment.
    positive : the class to find, if the study names one or has one type of event.
    """

    table: FeatureTable
    left_out: Counter[str]
    segment_length: float | None
    positive: str | None


def build_features(study: Study, n_jobs: int | None = -1) -> StudyFeatures:
    """Compute a study's features, `n_jobs` recordings at a time, or take them from the cache.

    An `InputError` lists the problems of all recordings.

    >>> import tempfile
    >>> from lvqkit.datasets import simulate_balance
    >>> from lvqkit.study import load_study
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = load_study(simulate_balance(folder, n_subjects=2).path)
    ...     build_features(study).table.X.shape
    (16, 40)
    """
    found, problems = survey(study, n_jobs)
    refuse(problems)
    return assemble(study, found)


def assemble(study: Study, found: list[Surveyed]) -> StudyFeatures:
    """Join the features of recordings that have no problems."""
    parts = [one.features for one in found if one.features]
    counts = [len(part.X) for part in parts]
    left_out = sum((part.left_out for part in parts), Counter[str]())
    has_no_events = study.has_events and not any(len(f.events.positive) for f in found if f.events)
    if not sum(counts) and not has_no_events:
        reasons = describe_left_out(left_out) or "the recordings are shorter than a segment"
        refuse([f"{study.path}: no segment is usable ({reasons})."])
    labels = _one_spelling(np.concatenate([part.labels for part in parts]))
    table = FeatureTable(
        parts[0].X if len(parts) == 1 else np.concatenate([part.X for part in parts]),
        study.recipe.feature_names,
        labels if study.has_events or study.recordings[0].label else None,
        np.repeat([one.row.subject for one in found], counts),
        np.repeat([one.row.file for one in found], counts),
        np.concatenate([part.onsets for part in parts]),
        _notes(study, found, labels),
    )
    positive = study.positive
    if positive is None and study.has_events:
        types = set(labels.tolist()) - {study.rules.negative}
        positive = types.pop() if len(types) == 1 else None
    return StudyFeatures(table, left_out, study.recipe.segment_length, positive)


def _one_spelling(labels: np.ndarray) -> np.ndarray:
    """An event type that two files spell in different case is one class."""
    distinct, codes = np.unique(labels, return_inverse=True)
    spellings = {name_key(label): label for label in distinct}
    return np.array([spellings[name_key(label)] for label in distinct], str)[codes]


def _notes(study: Study, found: list[Surveyed], labels: np.ndarray) -> list[str]:
    files: dict[str, list[str]] = {}
    for one in found:
        for note in one.notes:
            files.setdefault(note.rstrip("."), []).append(one.row.file)
    notes = [f"{listed(names, 3)}: {note}." for note, names in files.items()]
    drawn = int((labels == study.rules.negative).sum())
    wanted = round(study.rules.negatives * (len(labels) - drawn))
    if study.has_events and not len(labels):
        notes.append("No event was found that gives a segment, so the table is empty.")
    elif study.has_events and drawn < 0.9 * wanted:
        note = f"Between the events there is room for {drawn:,} of {wanted:,} counter-examples."
        if any(one.events and len(one.events.other) for one in found):
            note += " List types that need no distance, such as sleep stages, as 'ignore'."
        notes.append(note)
    return notes
