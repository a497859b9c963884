"""Plain data in one file: a zip of `data.json` and `.npy` arrays. No code is stored or run.

Plain data is None, booleans, numbers, text, NumPy arrays and scalars, and lists, tuples and
dictionaries of them. What JSON lacks is written as an object with one key that starts with "$".
"""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from lvqkit.runtime.errors import InputError
from lvqkit.runtime.output import atomic_path

_DOCUMENT = "data.json"
_MAX_DOCUMENT_BYTES = 64 * 2**20


def write_archive(path: Path, data: Any) -> None:
    """Write plain data atomically. Equal data gives equal bytes."""
    arrays: list[np.ndarray] = []
    document = json.dumps(_encode(data, arrays), allow_nan=False)
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)


def read_archive(path: Path) -> Any:
    """Read plain data. Memory follows the file's real size, whatever sizes it claims."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_members(archive, path.stat().st_size)
        except Exception as error:  # damage shows as errors of zipfile, json, NumPy and more
            raise InputError(
                f"{path} is damaged, cut short or not a file of lvqkit ({error})."
            ) from error


def _read_members(archive: zipfile.ZipFile, file_size: int) -> Any:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it is a compressed archive")
    if sum(max(member.file_size, member.compress_size) for member in members) > file_size:
        raise ValueError("it claims more data than it holds")
    if archive.getinfo(_DOCUMENT).file_size > _MAX_DOCUMENT_BYTES:
        raise ValueError("its description is too large")
    unread = {member.filename: member for member in members}

    def decode(entry: dict[str, Any]) -> Any:
        match entry:
            case {"$array": name}:
                return _parse_array(archive.read(unread.pop(name)))
            case {"$objects": values, "shape": shape}:
                return np.fromiter(values, dtype=object).reshape(shape)
            case {"$tuple": values}:
                return tuple(values)
            case {"$pairs": pairs}:
                return dict(pairs)
            case {"$float": text}:
                return float(text)
        return entry

    return json.loads(archive.read(_DOCUMENT), object_hook=decode)


def _parse_array(content: bytes) -> np.ndarray:
    # np.load would allocate what the header claims before it looks at the data.
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, column_major, dtype = np.lib.format.read_array_header_1_0(stream)
    array = np.frombuffer(content, dtype, offset=stream.tell())
    return array.reshape(shape, order="F" if column_major else "C").astype(dtype.newbyteorder("="))


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    match value:
        case np.generic():
            return _encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype == object:
            return {"$objects": _encode(value.ravel().tolist(), arrays), "shape": value.shape}
        case np.ndarray():
            arrays.append(value)
            return {"$array": f"{len(arrays) - 1}.npy"}
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"$tuple": _encode(list(value), arrays)}
        case dict() if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item, arrays) for key, item in value.items()}
        case dict():
            return {"$pairs": [_encode(list(pair), arrays) for pair in value.items()]}
    raise TypeError(f"{type(value).__name__} is not plain data, so it cannot be stored.")
