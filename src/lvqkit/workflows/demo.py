"""`lvqkit demo`: the whole workflow on simulated studies."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvqkit.datasets import simulate_balance, simulate_driving
from lvqkit.runtime.errors import InputError
from lvqkit.runtime.output import OutputFolder, atomic_path
from lvqkit.runtime.progress import say
from lvqkit.workflows.compare import CompareRun, compare
from lvqkit.workflows.detect import detect
from lvqkit.workflows.detect_output import DetectionRun
from lvqkit.workflows.score import Agreement, score
from lvqkit.workflows.train import train

_RECORD = ".lvqkit-demo.json"


@dataclass(frozen=True)
class DemoRun:
    """The results of each step."""

    driving: CompareRun
    balance: CompareRun
    model: Path
    #: Of the simulated driver who had no part in training.
    detection: DetectionRun
    agreement: Agreement


def demo(
    out: str | Path = "lvqkit-demo",
    *,
    n_subjects: int = 8,
    minutes: float = 25,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> DemoRun:
    """Simulate a driving and a balance study, compare methods, and detect a new driver's events.

    `n_subjects` and `minutes` size the driving study. Another run replaces what the demo wrote, but
    refuses if one of those files has been changed since.
    """
    record = _Record(Path(out))
    with record.writing("driving") as folder:
        say(f"Simulating {n_subjects} overnight drives, and one more to keep aside.")
        study = simulate_driving(folder, n_subjects=n_subjects, minutes=minutes, seed=seed)
    assert study.new_recording and study.new_events
    options: dict[str, Any] = {"tune": False, "seed": seed, "n_jobs": n_jobs}
    with record.writing("driving-results") as folder:
        say("Comparing methods. The first run also compiles them, which takes a while.")
        driving = compare(study.path, folder, **options)
    with record.writing("balance") as folder:
        say("Simulating a balance study, and comparing methods on it.")
        trials = simulate_balance(folder, seed=seed)
    with record.writing("balance-results") as folder:
        balance = compare(trials.path, folder, **options)
    with record.writing("driving.lvq") as model:
        train(study.path, model, validate=False, **options)
    with record.writing("detection") as folder:
        say("Detecting the events of the driver who was kept aside.")
        detection = detect(model, study.new_recording, folder, n_jobs=n_jobs)
    agreement = score(detection.event_files[0], study.new_events)
    return DemoRun(driving, balance, model, detection, agreement)


class _Record:
    """What the demo wrote. Its study file is a template that users edit, and its folder one in
    which they try the commands; either would look like earlier output to those commands.
    """

    def __init__(self, folder: Path) -> None:
        OutputFolder(folder, "demo", names=())  # refuses a place that cannot be written
        self._folder = folder
        self._digests: dict[str, str] = {}
        with suppress(FileNotFoundError, ValueError, TypeError):
            self._digests = dict(json.loads((folder / _RECORD).read_bytes()))
        reports = [f"{name}/report.html" for name in ("driving-results", "balance-results")]
        for name in (*self._digests, *reports, "detection/report.html", "driving.lvq"):
            if (folder / name).exists() and _digest(folder / name) != self._digests.get(name):
                raise InputError(
                    f"{folder / name} is not as the demo left it, and would be lost. "
                    "Move it, or choose another folder with --out."
                )

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Give a step its file or folder, and note the files that it adds or replaces."""
        path = self._folder / name
        others = self._files(path) - self._digests.keys()
        try:
            yield path
        finally:
            own = self._files(path) - others
            self._digests |= {file: _digest(self._folder / file) for file in own}
            with atomic_path(self._folder / _RECORD) as draft:
                draft.write_text(json.dumps(self._digests, indent=1, sort_keys=True))

    def _files(self, path: Path) -> set[str]:
        files = (file for file in (path, *path.rglob("*")) if file.is_file())
        names = (file.relative_to(self._folder).as_posix() for file in files)
        return {name for name in names if "/." not in name}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
