"""`lvqkit check`: what a study holds, and everything that is wrong with it."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lvqkit.files.names import listed
from lvqkit.runtime.errors import InputError
from lvqkit.study import Study
from lvqkit.study.building import assemble
from lvqkit.study.definition import read_study
from lvqkit.study.event_types import Role, role_of, unused_names
from lvqkit.study.survey import Surveyed, count_types, survey


@dataclass(frozen=True, eq=False)
class StudyCheck:
    """The findings for each recording, and for the study.

    `problems` stop other commands and `notes` do not. `classes` counts the usable segments by
    label, and `left_out` the others by reason. `event_types` holds each type with its count
    and its role.
    """

    study: Study
    recordings: list[Surveyed]
    classes: Counter[str]
    left_out: Counter[str]
    notes: list[str]
    problems: list[str]
    event_types: list[tuple[str, int, Role]]


def check(study: str | os.PathLike[str], n_jobs: int | None = -1) -> StudyCheck:
    """Read all of a study. Only a study file or manifest that cannot be read raises an error."""
    loaded, problems = read_study(Path(study))
    found, further = survey(loaded, n_jobs, usable_time=True)
    problems += further
    parts = [one.features for one in found if one.features]
    notes = [f"{one.row.file!r}: {note}." for one in found for note in one.notes]
    if not problems:
        try:
            notes = assemble(loaded, found).table.notes
        except InputError as error:
            problems.append(str(error))
    labels = dict.fromkeys(row.label for row in loaded.recordings if row.label)
    # A single class is a study in the making.
    if loaded.positive and len(labels) > 1 and loaded.positive not in labels:
        problems.append(
            f"{loaded.path}: 'positive' is {loaded.positive!r}, but the labels are "
            f"{listed(labels)}. Set it to one of them."
        )
    classes = Counter(label for part in parts for label in part.labels.tolist())
    left_out = sum((part.left_out for part in parts), Counter[str]())
    counts = count_types(found)
    if all(one.events for one in found):
        notes = [*notes, *unused_names(counts, loaded.rules)]
    types = [(kind, n, role_of(kind, loaded.rules, loaded.positive)) for kind, n in counts.items()]
    return StudyCheck(loaded, found, classes, left_out, notes, problems, types)
