"""From a file's bytes to a table's layout and cells."""

import io
import re
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from lvqkit.files.names import listed, name_key, split_unit
from lvqkit.files.table_layout import Layout, find_layout
from lvqkit.files.text import read_bytes, to_utf8
from lvqkit.files.workbooks import WORKBOOK_SIGNATURES, read_sheets
from lvqkit.runtime.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
_CELLS_PER_CHUNK = 2_000_000


def _first_lines(content: bytes) -> list[bytes]:
    for size in (2**14, 2**19, 2**24):
        lines = content[:size].splitlines(keepends=True)
        if size >= len(content):
            return lines[:300]
        if len(lines) > 100:
            break
    return lines[: min(300, len(lines) - 1)]


def _locate(content: bytes, expected: Callable[[str], bool]) -> tuple[Layout, int] | None:
    """Return the layout, and the byte at which the data begins."""
    lines = _first_lines(content)
    layout = find_layout([line.decode(errors="replace") for line in lines], expected)
    return None if layout is None else (layout, sum(map(len, lines[: layout.first_line])))


def _choose_sheet(path: Path, sheets: dict[str, bytes], expected: Callable[[str], bool]) -> bytes:
    def rank(content: bytes) -> tuple[bool, bool]:
        found = _locate(content, expected)
        names = [split_unit(name)[0] for name in found[0].names if name] if found else []
        return len(names) > 1, any(map(expected, names))

    ranks = {name: rank(content) for name, content in sheets.items()}
    best = [name for name in sheets if ranks[name] == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: the sheets {listed(best)} each hold a table. Put all rows on one sheet, "
            "or hide the sheets that are not meant."
        )
    return sheets[best[0]] if best else b""


def find_table(path: Path, expect: Collection[str]) -> tuple[Layout, bytes, int]:
    """Return a table's layout, its content as UTF-8, and the byte at which its data begins."""
    keys = {name_key(name) for name in expect}

    def expected(name: str) -> bool:
        return name_key(name) in keys

    content = read_bytes(path)
    if content.startswith(WORKBOOK_SIGNATURES):
        content = _choose_sheet(path, read_sheets(path, content), expected)
    else:
        content = to_utf8(content)
    if re.search(rb"[\x01-\x08\x0e-\x19]", content[:2000]):
        raise InputError(f"{path}: the file is not text, nor any other format that can be read.")
    content = content.replace(b"\0", b"").removesuffix(b"\x1a")
    found = _locate(content, expected)
    if found is None:
        problem = "has no header" if content[:10000].strip() else "is empty"
        raise InputError(f"{path}: the table {problem}. Its first row must name the columns.")
    return found[0], content, found[1]


def parse_cells(
    path: Path, content: bytes, start: int, layout: Layout, text: list[int]
) -> pd.DataFrame:
    """Parse the rows that are not empty; the columns in `text` stay as they are written."""
    n_lines = max(content.count(b"\n"), content.count(b"\r"))
    if layout.width > MAX_COLUMNS or layout.width * n_lines > MAX_CELLS:
        raise InputError(
            f"{path}: {n_lines:,} rows of {layout.width:,} columns are past the limit of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use a part of the table."
        )
    source = io.BytesIO(content)
    source.seek(start)
    try:
        chunks = pd.read_csv(
            source,
            sep=layout.separator,
            decimal=layout.decimal,
            header=None,
            names=range(layout.width + 1),  # one to spare, which shows a row that is too long
            dtype=dict.fromkeys(text, object) or None,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            encoding_errors="replace",
            low_memory=False,
            chunksize=max(2000, _CELLS_PER_CHUNK // layout.width),
        )
        with chunks:
            cells = pd.concat(list(chunks), ignore_index=True)
    except (ValueError, OverflowError) as error:
        place = re.search(r"(line|row) (\d+)", str(error))
        row = f", row {int(place[2]) + layout.first_row - (place[1] == 'line')}" if place else ""
        raise InputError(
            f"{path}{row}: there are more cells than in the header, or a quotation mark is not "
            f"closed. Put cells that contain {layout.separator!r} in quotation marks."
        ) from None
    cells.index = pd.RangeIndex(layout.first_row, layout.first_row + len(cells))
    filled = cells.notna().to_numpy()
    beyond = filled[:, len(layout.names) :].any(axis=1)
    if beyond.any():
        raise InputError(
            f"{path}, row {cells.index[np.argmax(beyond)]}: there are more cells than the "
            f"{len(layout.names)} of the header ({listed(layout.names, 5)}). Name every column, "
            f"and put cells that contain {layout.separator!r} in quotation marks."
        )
    used = filled.any(axis=1)
    cells = cells.iloc[:, : len(layout.names)]
    return cells if used.all() else cells[used]
