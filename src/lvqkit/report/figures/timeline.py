"""Figures of a recording in time: the probability trace, and signals as SVG paths."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from lvqkit.detection.results import Detections
from lvqkit.report import style

Floats = NDArray[np.floating[Any]]


#: Height of a channel's lane in path units; the page shows it at 40 pixels.
LANE = 40


def envelope(values: Floats, columns: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """First index, least and greatest value of each of ``columns`` runs; NaN if all are NaN.

    Unlike taking every n-th value, this keeps every peak.
    """
    starts = np.unique(np.linspace(0, len(values), columns, endpoint=False).astype(np.intp))
    return starts, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)


def draw_timeline(figure: Figure, found: Detections) -> None:
    """The probability over the whole recording, with events and unscored time."""
    figure.set_figheight(2.7 if figure.get_figwidth() > 6 else 3.2)
    axes = figure.subplots()
    unit, name = (3600, "h") if found.duration > 7200 else (60, "min")
    if found.duration < 240:
        unit, name = 1, "s"
    columns = int(90 * figure.get_figwidth())
    legend: dict[str, Any] = {}
    if len(found.times):
        starts, low, high = envelope(found.probability, columns)
        x = found.times[starts] / unit
        # A trace that has no windows in a gap must not be drawn across it.
        steps = np.diff(x, append=x[-1])
        high[steps > 4 * np.median(steps)] = np.nan
        axes.fill_between(x, low, high, color=style.BLUE, linewidth=0.8)
    legend["Threshold"] = axes.axhline(found.threshold, color=style.INK, linestyle="--", lw=0.9)
    lanes = (
        ("Detected", found.spans, (1.04, 0.07), style.RED),
        ("Scored", found.reference, (1.14, 0.07), style.GREEN),
        ("Baseline", [found.baseline] if found.baseline else None, (0, 1), "#d5e9f5"),
        ("Not scorable", found.unscorable, (0, 1), "#c5ccd3"),
    )
    for label, spans, heights, colour in lanes:
        if spans is not None and len(spans):
            pixel = found.duration / unit / columns
            legend[label] = _draw_spans(axes, np.array(spans) / unit, pixel, heights, colour)
    axes.set(xlim=(0, found.duration / unit or 1), xlabel=f"Time ({name})", ylabel="Probability")
    axes.set(ylim=(-0.01, 1.13 if found.reference is None else 1.23), yticks=[0, 0.5, 1])
    axes.spines["left"].set_bounds(0, 1)
    style.legend_above(axes, list(legend.values()), list(legend))


def _draw_spans(
    axes: Axes, spans: Floats, pixel: float, heights: tuple[float, float], colour: str
) -> Any:
    """Draw spans at least a pixel wide, joining those that then touch."""
    spans = spans[np.argsort(spans[:, 0])]
    starts, stops = spans[:, 0], np.maximum.accumulate(np.maximum(spans[:, 1], spans[:, 0] + pixel))
    first = np.flatnonzero(np.r_[True, starts[1:] > stops[:-1]])
    widths = np.maximum.reduceat(stops, first) - starts[first]
    bars = list(zip(starts[first], widths, strict=True))
    return axes.broken_barh(bars, heights, color=colour, linewidth=0, zorder=0.5)


def signal_path(values: Floats, columns: int, lane: int = 0) -> tuple[str, float]:
    """An SVG path, ``columns`` wide and scaled to fit its lane; and the lane's height as a value.

    That is 0 for a flat or missing signal.
    """
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return "", 0.0
    low, high = known[len(known) // 100], known[-1 - len(known) // 100]
    height = float(f"{1.25 * (high - low or known[-1] - known[0]):.2g}")
    scaled = ((low + high) / 2 - values) * (LANE / (height or 1))
    starts, top, bottom = envelope(scaled.clip(-0.7 * LANE, 0.7 * LANE), columns // 2)
    # Both extremes of each run, in the order that follows the signal's slope.
    falling = scaled[starts] <= scaled[np.append(starts[1:], len(scaled)) - 1]
    y = np.column_stack([np.where(falling, top, bottom), np.where(falling, bottom, top)]).ravel()
    x = np.linspace(0, columns, len(y), endpoint=False)
    points = np.rint(np.column_stack([x, LANE * (lane + 0.5) + y]))
    parts = []
    edges = np.flatnonzero(np.diff(np.isfinite(y), prepend=False, append=False))
    for first, end in edges.reshape(-1, 2):
        whole = points[first:end].astype(int)
        steps = " ".join(map(str, np.diff(whole, axis=0).ravel().tolist())).replace(" -", "-")
        parts.append(f"M{whole[0, 0]} {whole[0, 1]}l{steps}")
    return "".join(parts), height
