import errno
import os
from pathlib import Path

import pytest

from lvqkit import InputError
from lvqkit.runtime.output import OutputFolder, atomic_path, check_output_file


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in files
        if path.name != ".lvqkit-output.json"
    }


def test_a_failed_write_leaves_the_earlier_file_and_no_draft(tmp_path):
    (tmp_path / "model").write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "model") as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"model": b"earlier"}


def test_a_run_replaces_its_own_output_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    OutputFolder(tmp_path, "compare").publish({"results.csv": b"1", "figures/old.svg": b"1"})
    OutputFolder(tmp_path, "compare").publish({"results.csv": b"2"})
    assert contents(tmp_path) == {"notes.txt": b"mine", "results.csv": b"2"}


def test_a_file_of_the_user_or_of_another_command_is_never_replaced(tmp_path):
    (tmp_path / "results.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="would be lost"):
        OutputFolder(tmp_path, "compare")
    OutputFolder(tmp_path / "out", "scan").publish({"report.html": b"scan"})
    with pytest.raises(InputError, match="by `lvqkit scan`"):
        OutputFolder(tmp_path / "out", "compare")


@pytest.mark.parametrize("writes_that_fit", [0, 1, 2])
def test_on_a_full_disk_the_earlier_results_survive_whole(tmp_path, monkeypatch, writes_that_fit):
    folder = OutputFolder(tmp_path, "compare")
    folder.publish(earlier := {"results.csv": b"1", "report.html": b"1"})
    files = set()

    def fsync(descriptor):  # where a file system that buffers says that it is full
        files.add(os.fstat(descriptor).st_ino)
        if len(files) > writes_that_fit:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space left"):
        folder.publish({"results.csv": b"2", "report.html": b"2"})
    assert contents(tmp_path) == earlier


def test_an_input_is_refused_as_output_under_any_name(tmp_path):
    (tmp_path / "table.csv").write_bytes(b"data")
    (tmp_path / "link.csv").symlink_to(tmp_path / "table.csv")
    with pytest.raises(InputError, match="also an input"):
        check_output_file(tmp_path / "link.csv", [tmp_path / "table.csv"])


@pytest.mark.parametrize("name", ["results.csv", "figures/map.svg"])
def test_a_result_that_was_edited_is_refused_before_the_work_and_after_it(tmp_path, name):
    folder, files = (
        OutputFolder(tmp_path, "compare"),
        {"results.csv": b"1", "figures/map.svg": b"1"},
    )
    folder.publish(files)
    (tmp_path / name).write_bytes(b"2")
    with pytest.raises(InputError, match="has been changed"):
        OutputFolder(tmp_path, "compare")
    with pytest.raises(InputError, match="has been changed"):
        folder.publish(files)
    folder.publish({"report.html": b"3"})
    assert contents(tmp_path) == {name: b"2", "report.html": b"3"}


def test_a_run_that_ends_while_its_files_move_into_place_can_be_repeated(tmp_path, monkeypatch):
    OutputFolder(tmp_path, "compare").publish({"results.csv": b"1", "report.html": b"1"})
    later, replace = {"results.csv": b"2", "report.html": b"2"}, Path.replace

    def interrupted(draft, target):
        if target.name == "results.csv":
            raise KeyboardInterrupt
        replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        OutputFolder(tmp_path, "compare").publish(later)
    assert contents(tmp_path) == {"results.csv": b"1", "report.html": b"2"}
    OutputFolder(tmp_path, "compare").publish(later)
    assert contents(tmp_path) == later
