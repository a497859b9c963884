import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_equal

from lvqkit import InputError
from lvqkit.runtime.archive import read_archive, write_archive

PLAIN = {
    "numbers": [1, 2.5, float("inf"), True, None],
    "tuple": ("µV", ("nested",)),
    "keys that JSON lacks": {1: "a", (2, 3): "b"},
    "keys like our own": {"$array": "0.npy"},
    "column-major": np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)),
    "objects": np.array(["a", 1, None], object),
}


def test_plain_data_comes_back_equal(tmp_path):
    write_archive(tmp_path / "file", PLAIN)
    read = read_archive(tmp_path / "file")
    assert_equal(read, PLAIN)
    assert read["column-major"].dtype == np.float32
    assert isinstance(read["tuple"][1], tuple)


def test_other_objects_are_not_stored(tmp_path):
    with pytest.raises(TypeError, match="not plain data"):
        write_archive(tmp_path / "file", {"function": print})
    assert not list(tmp_path.iterdir())


def test_a_damaged_file_is_refused_or_read_as_it_was(tmp_path):
    write_archive(path := tmp_path / "file", PLAIN)
    whole = path.read_bytes()
    for place in np.random.default_rng(0).integers(len(whole), size=100):
        path.write_bytes(whole[:place])
        with pytest.raises(InputError, match="damaged"):
            read_archive(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            read = read_archive(path)
        except InputError:
            continue
        assert_equal(read, PLAIN)


@pytest.mark.parametrize(("descr", "shape"), [("<f8", (10**12,)), ("|O", (1,))])
def test_an_array_that_claims_terabytes_or_pickles_is_refused(tmp_path, descr, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(tmp_path / "file", "w") as archive:
        archive.writestr("data.json", '{"$array": "0.npy"}')
        archive.writestr("0.npy", header.getvalue() + bytes(8))
    with pytest.raises(InputError, match="damaged"):
        read_archive(tmp_path / "file")
