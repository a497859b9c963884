"""Validation of the whole detector, for the commands that load an event study."""

from __future__ import annotations

from lvqkit.detection.results import DetectorValidation
from lvqkit.detection.studies import read_event_study
from lvqkit.detection.training import DEFAULT_METHOD, validate_detector
from lvqkit.runtime.errors import InputError
from lvqkit.validation.settings import Fixed
from lvqkit.workflows.inputs import LoadedInput


def validate_study_detector(
    loaded: LoadedInput,
    *,
    fixed: Fixed | None = None,
    tune: bool = True,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> DetectorValidation:
    """Validate by subject the detector that `train` would make of this input."""
    if loaded.study is None:
        raise InputError("A detector needs a study with recordings, not a table of features.")
    study = read_event_study(loaded.study, loaded.data.positive, n_jobs)
    own = (fixed or {}).get(DEFAULT_METHOD)
    return validate_detector(study, fixed=own, tune=tune, seed=seed, n_jobs=n_jobs)
