"""Where `lvqkit detect` writes, for recordings and live streams alike."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lvqkit.detection.outputs import detection_files, file_names, summary_row
from lvqkit.detection.results import Detections
from lvqkit.files.table_writing import write_table
from lvqkit.runtime.errors import InputError
from lvqkit.runtime.output import OutputFolder, check_output_file

if TYPE_CHECKING:
    from lvqkit.report.detection import SignalReader

_EVENT_SUFFIXES = (".tsv", ".csv", ".edf")


@dataclass(frozen=True)
class DetectionRun:
    """What was found, and where it was written.

    `problems` tells, by name, why a recording is not among `detections`.
    """

    detections: Sequence[Detections]
    event_files: Sequence[Path]
    summary: Path
    report: Path | None
    notes: Sequence[str]
    problems: Mapping[str, str]


class DetectionOutput:
    """The files of a run: beside `out` if that names an events file, else in that folder.

    Make it before the work. It refuses to replace an input, or a file that it did not write.
    """

    def __init__(self, out: Path, names: Sequence[str], inputs: Sequence[Path]) -> None:
        if out.suffix.lower() in _EVENT_SUFFIXES and not out.is_dir():
            if len(names) > 1:
                raise InputError(f"{len(names)} recordings need a folder for --out, not {out}.")
            path, self._prefix, files = out.parent, f"{out.stem}_", [out.name]
        elif out.suffix[1:].isalpha() and not out.is_dir():
            raise InputError(f"--out takes a .tsv, .csv or .edf file, or a folder; got {out}.")
        else:
            stems = ("_".join(Path(name).with_suffix("").parts) for name in names)
            path, self._prefix, files = out, "", [f"{stem}_detected.tsv" for stem in stems]
        if len({file.casefold() for file in files}) < len(names):
            raise InputError("A recording is given twice, or two differ only in their ending.")
        self.event_files = {name: path / file for name, file in zip(names, files, strict=True)}
        self._summary, self._report = f"{self._prefix}summary.csv", f"{self._prefix}report.html"
        written = [*(n for file in files for n in file_names(file)), self._summary, self._report]
        for name in written:
            check_output_file(path / name, inputs)
        # Runs that write different event files into one folder leave each other's files alone.
        command = f"detect --out {out.name}" if self._prefix else "detect"
        self._folder = OutputFolder(path, command, written)

    def publish(
        self,
        detections: Sequence[Detections],
        *,
        page: bool,
        simulated: bool = False,
        start_times: Sequence[datetime.time | None] = (None,),
        read_signals: SignalReader | None = None,
        notes: Sequence[str] = (),
        problems: Mapping[str, str] | None = None,
    ) -> DetectionRun:
        """Write all files, or none."""
        problems = problems or {}
        files: dict[str, bytes] = {}
        paths = [self.event_files[found.name] for found in detections]
        for found, path, start_time in zip(detections, paths, start_times, strict=True):
            files |= detection_files(found, path.name, start_time)
        rows = [summary_row(found) for found in detections]
        rows += [{"recording": name, "problem": problem} for name, problem in problems.items()]
        files[self._summary] = write_table(pd.DataFrame(rows, dtype=object))
        if page:
            from lvqkit.report.detection import detection_report

            remarks = [*problems.values(), *notes]
            drawn = detection_report(detections, read_signals, simulated=simulated, notes=remarks)
            files |= {self._prefix + name: content for name, content in drawn.items()}
        self._folder.publish(files)
        folder = self._folder.path
        report = folder / self._report if page else None
        return DetectionRun(detections, paths, folder / self._summary, report, notes, problems)
