import pytest

from lvqkit.files.manifests import read_manifest
from lvqkit.runtime.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "recordings.csv").write_text(text, encoding="cp1252")
        return read_manifest(tmp_path / "recordings.csv")

    return read


def test_a_manifest_typed_on_windows_is_read(read, tmp_path):
    [row] = read("Study 7;;;\n\nFile;Subject ID;Label;Eyes\nnight\\a.edf;007;müde;open\n")
    assert (row.path, row.subject, row.label) == (tmp_path / "night" / "a.edf", "007", "müde")
    assert (row.row, row.events) == (4, ())


def test_events_may_name_a_file_per_scorer(read, tmp_path):
    [row] = read("file,subject,events,baseline,Events 2\na.edf,1,x.tsv | y.tsv,b.edf,z.tsv\n")
    assert row.events == (tmp_path / "x.tsv", tmp_path / "y.tsv", tmp_path / "z.tsv")
    assert (row.label, row.baseline) == (None, tmp_path / "b.edf")


def test_recordings_to_be_classified_need_no_label(read):
    assert read("file,subject\na.edf,1\n")[0].label is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na.edf,x\n", "no column 'subject'"),
        ("file,subject,label\n", "no recordings"),
        ("file,subject,label\na.edf,1,x\n,2,y\n", "row 3, column 'file'"),
        ("file,subject,label\na.edf,01,x\nb.edf,1,y\n", "'1' differs from '01'"),
        ("file,subject,label\na.edf,1,Open\nb.edf,2,open\n", "'open' differs from 'Open'"),
    ],
)
def test_a_faulty_manifest_is_refused_with_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
