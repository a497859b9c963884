import errno
import os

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
