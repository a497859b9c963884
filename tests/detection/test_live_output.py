"""A live run keeps its results, whatever happens to its files. The stream is a stand-in."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lvqkit.workflows.detect import detect_live
from tests.detection.synthetic import EVENTS, RATE, signals


class Replay:
    rate, n_rows, name, ending = RATE, 2, "replay", None

    def __init__(self, *arguments, **options):
        pass

    def __iter__(self):
        return ((0, chunk) for chunk in np.array_split(signals(9), 60, axis=1))


@pytest.fixture
def run_with(model, monkeypatch):
    """Run, call `mishap` after the event of this number, and check that all events are written."""
    monkeypatch.setattr("lvqkit.workflows.detect.LiveSignal", Replay)

    def run(out, mishap, after=1):
        seen = []

        def on_event(event):
            seen.append(event)
            if len(seen) == after:
                mishap()

        run = detect_live(model, None, out, on_event=on_event)
        (written,) = run.event_files
        assert_allclose(pd.read_csv(written, sep="\t").onset, EVENTS[:, 0], atol=1)
        assert len(seen) == len(EVENTS)
        assert run.report.exists()
        assert str(written) in " ".join(run.notes)
        return written

    return run


@pytest.mark.parametrize(
    ("out", "edited", "after", "expected"),
    [
        ("t.tsv", "t.tsv", 1, "t_3.tsv"),
        ("t.tsv", "t_report.html", 4, "t_3.tsv"),
        (".", "summary.csv", 2, "live_detected_2.tsv"),
    ],
)
def test_an_edited_file_stays_and_the_run_takes_a_free_name(
    run_with, tmp_path, out, edited, after, expected
):
    (tmp_path / "t_2_trace.csv").write_text("mine")
    written = run_with(tmp_path / out, lambda: (tmp_path / edited).write_text("mine"), after)
    assert written == tmp_path / expected
    assert (tmp_path / edited).read_text() == (tmp_path / "t_2_trace.csv").read_text() == "mine"


def test_a_locked_file_does_not_end_the_run(run_with, tmp_path, monkeypatch):
    replace = Path.replace

    def unless_locked(draft, target):
        if target.name == "t.tsv":
            raise PermissionError(13, "in use")
        return replace(draft, target)

    written = run_with(
        tmp_path / "t.tsv", lambda: monkeypatch.setattr(Path, "replace", unless_locked)
    )
    assert written == tmp_path / "t_2.tsv"


def test_results_outlive_their_folder(run_with, tmp_path, monkeypatch):
    def unplug():
        (tmp_path / "disk").rename(tmp_path / "gone")
        (tmp_path / "disk").touch()

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run_with(tmp_path / "disk" / "t.tsv", unplug).parent.name.startswith("lvqkit-live-")
