"""`lvqkit demo`: the whole workflow on simulated studies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lvqkit.datasets import simulate_balance, simulate_driving
from lvqkit.runtime.output import Ledger, OutputFolder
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
        self._ledger = Ledger(folder, "demo", _RECORD)
        pages = (f"{n}/report.html" for n in ("driving-results", "balance-results", "detection"))
        self._ledger.refuse_loss([*self._ledger.names, *pages, "driving.lvq"])

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Give a step its file or folder, and note the files that it adds or replaces."""
        path = self._folder / name
        others = self._files(path) - set(self._ledger.names)
        try:
            yield path
        finally:
            self._ledger.record(sorted(self._files(path) - others))

    def _files(self, path: Path) -> set[str]:
        files = (file for file in (path, *path.rglob("*")) if file.is_file())
        names = (file.relative_to(self._folder).as_posix() for file in files)
        return {name for name in names if "/." not in name}
