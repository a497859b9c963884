"""From a study with scored events to what a detector learns from."""

from __future__ import annotations

from lvqkit.detection.examples import EventStudy, ScoredRecording
from lvqkit.detection.recordings import find_channels, read_chunks
from lvqkit.detection.windows import WindowRecipe, wide_bands
from lvqkit.files.manifests import ManifestRow
from lvqkit.runtime.errors import InputError
from lvqkit.runtime.parallel import run_tasks
from lvqkit.study import Study
from lvqkit.study.definition import refuse
from lvqkit.study.survey import survey


def read_event_study(study: Study, label: str | None = None, n_jobs: int | None = -1) -> EventStudy:
    """Compute the sliding windows of every recording of a study, as `load_study` gives it.

    The detector takes the study's channels, range of frequencies and baseline. `label` is the
    type of event to find, by default the study's `positive` with its `also_positive`.
    """
    label = label or study.positive
    if not study.has_events or label is None:
        raise InputError(
            f"{study.path}: a detector needs scored events, and `positive` to name their type."
        )
    study = study.with_positive(label)
    given, features = study.recipe, study.recipe.features
    if given.needs_reference or given.plate or not given.spectra:
        raise InputError(
            f"{study.path}: a detector works on band powers of recorded channels, with a baseline "
            "from the recording itself. Leave out [plate], sway measures and baseline recordings."
        )
    refuse(survey(study, n_jobs)[1])  # a recording that is there twice would leak, for one
    edges = [spectrum.edges for spectrum in given.spectra.values()]
    bands = wide_bands(min(e.min() for e in edges), max(e.max() for e in edges))
    recipe = WindowRecipe(
        given.channels,
        bands,
        features.baseline,
        features.flat,
        features.clipped,
        given.unit,
        given.rate,
    )
    recordings = run_tasks(
        _read,
        study.recordings,
        shared=(study, recipe),
        n_jobs=n_jobs,
        threads=True,
        local=True,
        label="Sliding windows",
    )
    if not any(len(recording.events) for recording in recordings):
        raise InputError(f"{study.path}: no event of the type {label!r} counts.")
    rules = study.rules
    return EventStudy(
        label,
        recipe,
        tuple(recordings),
        study.simulated,
        unclear=rules.unclear,
        also_positive=rules.also_positive,
        mark_duration=rules.mark_duration,
        negative=rules.negative,
    )


def _read(row: ManifestRow, study: Study, recipe: WindowRecipe) -> ScoredRecording:
    recording = study.open(row)
    channels = find_channels(recording, recipe)
    events = study.events(row, recording)
    try:
        return ScoredRecording.of(
            row.subject,
            recipe,
            read_chunks(channels),
            [channel.rate for channel in channels],
            events.positive,
            unclear=events.unclear,
            limits=[channel.limits for channel in channels],
        )
    except InputError as error:
        raise InputError(f"{row.path}: {error}") from None
