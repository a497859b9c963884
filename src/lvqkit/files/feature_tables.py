"""Feature tables: a row per sample, a column per feature."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lvqkit.files.names import listed, name_key
from lvqkit.files.numerals import MISSING, is_number
from lvqkit.files.tables import Table, read_table
from lvqkit.runtime.errors import InputError

_RESERVED = ("file", "subject", "onset", "label")
_IDENTIFIER = re.compile(
    r"(?i:unnamed: ?\d+|index|idx|row|nr|no\.|#|(?:.*[\s_.-])?id|"
    r"(?:subject|participant|patient|sample|row|case|record)[\s_.-]?(?:id|no|nr|number)?)"
    r"|.*[a-z]I[Dd]"
)


@dataclass
class FeatureTable:
    """Features with what is known about their rows.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    feature_names : list of str
    labels, subjects, files : ndarray of str of shape (n_rows,), or None
    onsets : ndarray of shape (n_rows,), or None
        Each segment's start in seconds.
    notes : list of str
        What was left out, and why.
    """

    X: NDArray[np.floating[Any]]
    feature_names: list[str]
    labels: NDArray[Any] | None = None
    subjects: NDArray[Any] | None = None
    files: NDArray[Any] | None = None
    onsets: NDArray[np.float64] | None = None
    notes: list[str] = field(default_factory=list)

    def row_frame(self) -> pd.DataFrame:
        """Return the columns `file`, `subject`, `onset` and `label`, as far as they are known."""
        columns = zip(_RESERVED, (self.files, self.subjects, self.onsets, self.labels), strict=True)
        known = {name: values for name, values in columns if values is not None}
        return pd.DataFrame(known, index=pd.RangeIndex(len(self.X)))

    def to_frame(self) -> pd.DataFrame:
        """Return the table as it is written to a file."""
        features = pd.DataFrame(self.X, columns=self.feature_names, copy=False)
        return pd.concat([self.row_frame(), features], axis=1)


def _why_not_a_feature(table: Table, column: int) -> str | None:
    name, cells = table.names[column], table.cells[column]
    if pd.isna(cells.iloc[0]) and cells.isna().all():
        return "empty"
    if not name:
        return "without a name"
    if cells.dtype.kind not in "fiu":
        sample = [str(cell) for cell in cells.dropna().iloc[:: len(cells) // 200 + 1]]
        sample = [cell for cell in sample if cell.strip().lower() not in MISSING]
        if 2 * sum(map(is_number, sample)) < len(sample):
            return "text"
    values = table.numbers(column, allow_missing=True)
    if (values == np.floor(values)).all():
        # Whole numbers that only ever grow count the rows, even after some were removed.
        counts_rows = (
            len(values) >= 10 and np.isfinite(values).all() and (np.diff(values) > 0).all()
        )
        if counts_rows or _IDENTIFIER.fullmatch(name):
            return "an index or identifier"
    return None


def _choose_features(table: Table, taken: set[int | None]) -> list[int]:
    chosen: list[int] = []
    left_out: dict[str, list[str]] = {}
    for column, name in enumerate(table.names):
        if column in taken:
            continue
        reserved = name_key(name) in _RESERVED
        reason = "never a feature" if reserved else _why_not_a_feature(table, column)
        if reason is None:
            chosen.append(table.require(name))  # refuses a name that occurs twice
        elif name or reason != "empty":
            left_out.setdefault(reason, []).append(name or f"column {column + 1}")
    table.notes += [
        f"Not used as features ({reason}): {listed(names)}." for reason, names in left_out.items()
    ]
    if not chosen:
        raise InputError(
            f"{table.path}: no column holds numbers that could be features. "
            + " ".join(table.notes or [f"The header has {listed(table.names)}."])
        )
    return chosen


def _named_features(table: Table, features: Sequence[str]) -> list[int]:
    found = [table.find(name) for name in features]
    columns = [column for column in found if column is not None]
    absent = [name for name, column in zip(features, found, strict=True) if column is None]
    if absent or len(set(columns)) < len(columns):
        raise InputError(
            f"{table.path}: the table lacks features that the model needs: "
            f"{listed(absent or features)}. Its columns are {listed(table.names)}."
        )
    return columns


def read_feature_table(
    path: str | os.PathLike[str],
    label: str | None = None,
    group: str | None = None,
    features: Sequence[str] | None = None,
) -> FeatureTable:
    """Read a feature table. Text columns, row indices and identifiers are left out, with a note.

    Parameters
    ----------
    path : path
    label : str, optional
        The column of classes; by default `label`, if there is one.
    group : str, optional
        The column of subjects; by default `subject`, if there is one.
    features : sequence of str, optional
        Read exactly these features, in this order, for prediction. Labels and subjects
        may then be incomplete.
    """
    described = [*_RESERVED, *filter(None, (label, group))]
    table = read_table(
        path,
        expect=[*described, *(features or ())],
        text=[name for name in described if name != "onset"],
    )
    if len(table) == 0:
        raise InputError(f"{path}: the table has a header but no rows.")
    label_column = table.require(label) if label else table.find("label")
    group_column = table.require(group) if group else table.find("subject")
    file_column, onset_column = table.find("file"), table.find("onset")
    if label_column is not None and label_column == group_column:
        if group or not label:
            raise InputError(f"{path}: one column cannot be both the label and the group.")
        group_column = None
    if features is None:
        columns = _choose_features(table, {label_column, group_column, file_column, onset_column})
    else:
        columns = _named_features(table, features)

    def texts(column: int | None, strict: bool = features is None) -> NDArray[np.str_] | None:
        if column is None:
            return None
        return table.categories(column) if strict else np.array(table.texts(column), dtype=str)

    by_column = np.empty((len(columns), len(table)))
    for values, column in zip(by_column, columns, strict=True):
        values[:] = table.numbers(column)
    return FeatureTable(
        labels=texts(label_column),
        subjects=texts(group_column),
        files=texts(file_column, strict=False),
        onsets=None if onset_column is None else table.numbers(onset_column, features is not None),
        X=np.ascontiguousarray(by_column.T),
        feature_names=list(features or (table.names[column] for column in columns)),
        notes=table.notes,
    )
