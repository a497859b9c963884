"""`lvqkit score`: the agreement between two files of events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lvqkit.detection.outputs import BASELINE, NOT_SCORABLE, read_description
from lvqkit.detection.scoring import MIN_OVERLAP, EventScore, event_spans, score_events
from lvqkit.detection.spans import Spans, as_spans, covered_share, merge
from lvqkit.files.events import UNTYPED, read_event_sheet
from lvqkit.files.names import listed, name_key
from lvqkit.files.recordings import Recording, open_recording
from lvqkit.files.table_writing import write_table
from lvqkit.runtime.errors import InputError
from lvqkit.runtime.output import check_output_file


@dataclass(frozen=True)
class Agreement:
    """The score, and what was assumed or left out on the way to it."""

    score: EventScore
    notes: tuple[str, ...]


def score(
    detected: str | Path,
    reference: str | Path,
    out: str | Path | None = None,
    *,
    types: Sequence[str] | None = None,
    unclear: Sequence[str] = ("unclear",),
    scorers: Sequence[str] | None = None,
    recording: str | Path | None = None,
    subject: str | None = None,
    duration: float | None = None,
    exclude: Sequence[tuple[float, float]] = (),
    min_overlap: float = MIN_OVERLAP,
) -> Agreement:
    """Compare detected events, or one scorer's, with reference events of the same recording.

    Parameters
    ----------
    out : path, optional
        A table to write the figures to.
    types : sequence of str, optional
        The event types that count, in both files. By default the detector's, or the only one.
        The events of a file without a column of types always count.
    unclear : sequence of str
        Types whose time is left out, whichever file has them.
    scorers : two str, optional
        Whose rows to take from `detected` and from `reference`, where they have a column `scorer`.
    recording, duration : optional
        Either gives the length in seconds, which `lvqkit detect` states beside its events.
        The recording also gives the time base for clock times, and chooses its own rows
        from a sheet with a column `file`.
    subject : str, optional
        Whose rows to take from a sheet with a column `subject`.
    exclude : sequence of (start, stop)
        Further seconds to leave out. A detector's baseline always is.
    """
    paths = Path(detected), Path(reference)
    if out is not None:
        check_output_file(out, [*paths, *filter(None, [recording])])
    if not 0 < min_overlap <= 1:
        raise InputError(f"--min-overlap must be above 0 and at most 1; got {min_overlap:g}.")
    if duration is not None and not 0 < duration < np.inf:
        raise InputError(f"--duration must be a positive number of seconds; got {duration:g}.")
    if scorers is not None and len(scorers) != 2:
        raise InputError(f"--scorers takes two names, as in A,B; got {listed(scorers)}.")
    source = None if recording is None else open_recording(recording)
    tables = [_one_recording(path, source, subject) for path in paths]
    notes = [note for table in tables for note in table.attrs["notes"]]
    tables = list(map(_one_scorer, tables, paths, scorers or (None, None)))
    described = list(filter(None, map(read_description, paths)))
    set_aside = [NOT_SCORABLE, BASELINE, *unclear]
    wanted = _wanted_types(tables, types, [known.label for known in described], set_aside)
    found, true = (_spans(table, wanted) for table in tables)
    for path, table in zip(paths, tables, strict=True):
        if others := Counter(table["trial_type"][~_is(table, [*wanted, *set_aside])]):
            notes.append(f"{path.name}: {others.total()} events of {listed(others)} do not count.")

    both = pd.concat(tables)
    lengths = [duration, source.duration if source else None, *(d.duration for d in described)]
    duration = next(filter(None, lengths), 0.0)
    if not duration:
        duration = float(event_spans(_spans(both, both["trial_type"].unique())).max(initial=0))
        notes.append(
            f"The recording is taken to end with the last event, at {duration:g} s. For the true "
            "κ and false alarms per hour, give --duration or --recording."
        )
    for path, spans in zip(paths, (found, true), strict=True):
        notes += _check_inside(path, spans, duration)
    baselines = [known.baseline for known in described] + [_spans(both, [BASELINE])]
    result = score_events(
        found,
        true,
        duration,
        unscorable=_spans(both, [NOT_SCORABLE]),
        excluded=merge(event_spans(_spans(both, unclear)), exclude, *baselines),
        min_overlap=min_overlap,
    )
    if out is not None:
        write_table(pd.DataFrame([result.figures()]), out)
    return Agreement(result, tuple(dict.fromkeys(notes)))


def _is(table: pd.DataFrame, names: Sequence[str], column: str = "trial_type") -> pd.Series:
    return table[column].map(name_key).isin(set(map(name_key, names)))


def _spans(table: pd.DataFrame, types: Sequence[str]) -> Spans:
    rows = table[_is(table, types)]
    return as_spans(np.column_stack([rows["onset"], rows["onset"] + rows["duration"]]))


def _one_recording(path: Path, source: Recording | None, subject: str | None) -> pd.DataFrame:
    sheet = read_event_sheet(path)
    owners = list(sheet.events[sheet.key].unique()) if sheet.key else []
    option, given = ("--recording", source) if sheet.key == "file" else ("--subject", subject)
    if len(owners) > 1 and given is None:
        raise InputError(f"{path} holds the events of {listed(owners)}. Choose one with {option}.")
    events = sheet.select(source, subject=subject)
    if owners and events.empty:
        events.attrs["notes"].append(
            f"{path.name} has no events for this {sheet.key}, only for {listed(owners)}."
        )
    return events


def _one_scorer(table: pd.DataFrame, path: Path, scorer: str | None) -> pd.DataFrame:
    names = list(table["scorer"].unique()) if "scorer" in table else []
    if scorer is not None and names and _is(table, [scorer], "scorer").any():
        return table[_is(table, [scorer], "scorer")]
    if len(names) > (scorer is None):
        raise InputError(
            f"{path} holds the events of the scorers {listed(names)}. "
            "Choose one for each file with --scorers A,B."
        )
    return table


def _wanted_types(
    tables: Sequence[pd.DataFrame],
    given: Sequence[str] | None,
    labels: list[str],
    set_aside: Sequence[str],
) -> list[str]:
    first, second = (
        {name_key(kind): kind for kind in table["trial_type"][~_is(table, [*set_aside, UNTYPED])]}
        for table in tables
    )
    present = first | second | {name_key(label): label for label in labels}
    named = [*first.values()], [*second.values()]
    held = f"The first file has the types {listed(named[0])}, the second {listed(named[1])}."
    if given:
        if not any(name_key(kind) in (*present, UNTYPED) for kind in given):
            raise InputError(f"Neither file has events of the type {listed(given)}. {held}")
        return [*given, UNTYPED]
    if labels and name_key(labels[0]) in second:
        return [labels[0], UNTYPED]
    if len(present) > 1:
        raise InputError(f"{held} Name those that count with --types, as in --types a,b.")
    return [*present.values(), UNTYPED]


def _check_inside(path: Path, spans: Spans, duration: float) -> list[str]:
    outside = int((covered_share(event_spans(spans), as_spans([(0, duration)])) == 0).sum())
    if outside and outside == len(event_spans(spans)):
        raise InputError(
            f"{path}: all {outside} events lie outside the recording's {duration:g} s. Check the "
            "time base: onsets are seconds from the first sample."
        )
    return [f"{path.name}: {outside} events outside the recording do not count."] * bool(outside)
