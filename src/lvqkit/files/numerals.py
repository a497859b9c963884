"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(["", "n/a", "na", "nan", "null", "none", "#n/a", "?", "-"])

_PLAIN = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.I)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234: a fraction, or thousands?


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip()


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in any notation."""
    cell = _tidy(cell)
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """Find a table's decimal mark from those cells that leave no doubt about it."""
    sure = {".": 0, ",": 0}
    doubtful, has_hundreds = set(), False
    for cell in cells:
        mark = max(sure, key=cell.rfind)
        if mark not in cell:
            has_hundreds |= len(cell) == 3 and cell.isdigit()
        elif cell.count(mark) == 1 and is_number(cell):
            if _EITHER.fullmatch(cell):
                doubtful.add(mark)
            else:
                sure[mark] += 1
    if any(sure.values()):
        return max(sure, key=sure.__getitem__)
    # Semicolons come from places that write 1,25; there 1.250 beside 312 may well be thousands.
    return "," if separator == ";" and ("," in doubtful or (doubtful and has_hundreds)) else "."


def parse_number(cell: str, decimal: str) -> float:
    """Read a cell of a table whose decimal mark is known; a missing value gives NaN.

    >>> parse_number("1.234,5", ","), parse_number("1,234", ","), parse_number("n/a", ".")
    (1234.5, 1.234, nan)
    """
    cell = _tidy(cell)
    if cell.lower() in MISSING:
        return math.nan
    either = _EITHER.fullmatch(cell)
    if either and either[1] != decimal:
        raise ValueError(
            f"may have a decimal mark or a thousands separator. Save the table with {decimal!r} "
            "as its only decimal mark, and without thousands separators"
        )
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if grouped := _GROUPED.fullmatch(cell):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    raise ValueError("is not a number. Write it like -12.5, or remove the row")
