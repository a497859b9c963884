"""`lvqkit features`: write a study's feature table."""

import os
from pathlib import Path

import numpy as np

from lvqkit.files.table_writing import write_table
from lvqkit.runtime.output import check_output_file
from lvqkit.study import StudyFeatures, build_features, load_study


def features(
    study: str | os.PathLike[str], out: str | os.PathLike[str], n_jobs: int | None = -1
) -> StudyFeatures:
    """Compute the features of a study file, and write them to `out` (`.csv`, `.tsv`, or `.gz`).

    The columns are `file`, `subject`, `onset`, `label` and the features. Where segments overlap
    in time, a last column `duration` lets validation keep them on one side of a split.
    """
    loaded = load_study(study)
    path = check_output_file(Path(out), loaded.files)
    built = build_features(loaded, n_jobs)
    frame = built.table.to_frame()
    steps = frame.groupby("file")["onset"].diff().to_numpy()
    if built.segment_length and np.any(steps < built.segment_length - 1e-6):
        frame["duration"] = built.segment_length
    write_table(frame, path)
    return built
