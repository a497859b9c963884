"""What a page is made of. Every string here is text; the template escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    """A paragraph: ordinary, small print, or set off as a caution."""

    text: str
    tone: Literal["plain", "note", "caution"] = "plain"


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Tiles:
    """Key figures, each a value and what it measures."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Rows of text. The first column names the row; ``prose`` columns wrap and align left."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""
    prose: Sequence[int] = ()
    best_row: int | None = None
    baseline: Sequence[str] = ()


@dataclass(frozen=True)
class Confusion:
    """Counts of true classes (rows) against predicted ones (columns)."""

    title: str
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Chart:
    """A figure that ``draw`` puts on a blank one, whose height it may change.

    A ``wide`` chart is drawn twice, for desks and for phones; any other takes half a row.
    ``name`` becomes the file's name, so it never holds users' text.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[Figure], object]
    wide: bool = False


@dataclass(frozen=True)
class Strip:
    """A few seconds of signals: per channel its name, its scale and an SVG path of numbers only.

    The ``marked`` span and the whole ``seconds`` are places from 0 to ``columns``.
    """

    channels: Sequence[tuple[str, str, str]]
    columns: int
    marked: tuple[float, float]
    seconds: Sequence[float]
    times: tuple[str, str]


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader opens with a click."""

    summary: str
    blocks: Sequence["Block"]
    detail: str = ""
    opened: bool = False


Block = Text | Bullets | Tiles | Table | Confusion | Chart | Strip | Folded


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A section without blocks is left out."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A whole page, which opens with its ``answer`` and the ``lead`` that supports it."""

    kind: str
    subject: str
    answer: str
    lead: Sequence[Block]
    sections: Sequence[Section]
    banners: Sequence[str] = ()
