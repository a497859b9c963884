"""Turn a file into bytes, and bytes into text."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4.dammit import UnicodeDammit

from lvqkit.runtime.errors import InputError

MAX_TEXT_BYTES = 2 * 2**30


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a missing or unreadable file as bad input."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: the file cannot be read ({reason}).") from None


def first_bytes(path: Path, count: int = 8) -> bytes:
    """Read the start of a file, which tells its format."""
    with reading(path), path.open("rb") as file:
        return file.read(count)


def check_size(path: Path, size: int) -> None:
    """Refuse a table that is larger than the stated limit."""
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{path}: the content is larger than the limit of {MAX_TEXT_BYTES / 2**30:g} GiB for "
            "a table. Split it, or store signals as EDF."
        )


def read_bytes(path: Path) -> bytes:
    """Read a file, unpacking it if it is gzipped."""
    with reading(path):
        check_size(path, path.stat().st_size)
        if first_bytes(path, 2) != b"\x1f\x8b":
            return path.read_bytes()
        # Counting first keeps a small file that unpacks to gigabytes from filling the memory.
        with gzip.open(path) as file:
            piece, size = file.read(2**26), 0
            if not file.peek(1):
                return piece
            while piece:
                size += len(piece)
                check_size(path, size)
                piece = file.read(2**26)
            file.seek(0)
            return file.read(size)


def decode(raw: bytes) -> str:
    """Read text by its byte-order mark, else as UTF-8, else as Windows writes it."""
    if not raw:  # the library would log a failure
        return ""
    return str(UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup)
