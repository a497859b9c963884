"""Figures of the features themselves: spectra, class means, projections and sway."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from lvqkit.report import style
from lvqkit.report.provenance import SwayTrace
from lvqkit.report.style import plain
from lvqkit.signals.names import SpectralLayout, spectral_layout
from lvqkit.validation.results import Floats

MOST_CLASSES = len(style.COLOURS)
MOST_PANELS = 12
MOST_FEATURES = 16
MOST_PROTOTYPES = 4
STANDARD_SCORES = "Standard deviations from the mean"


def by_class(rows: Floats, labels: NDArray[Any]) -> dict[str, Floats]:
    """Split rows by label, keeping the largest classes where there are too many to draw."""
    classes, counts = np.unique(labels, return_counts=True)
    largest = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    return {str(label): rows[labels == label] for label in classes[largest]}


def standard_scores(rows: Floats, X: Floats) -> Floats:
    """Rows in standard deviations from the mean of ``X``; 0 in its constant columns."""
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, dtype=np.float64), np.inf)
    return np.asarray((rows - X.mean(axis=0, dtype=np.float64)) / sd)


def draw_prototypes(
    figure: Figure,
    names: Sequence[str],
    prototypes: Floats,
    labels: NDArray[Any],
    importance: Floats,
) -> None:
    """Each class's first prototypes: as spectra, or else in the most important features."""
    classes = by_class(prototypes, labels)
    if layout := spectral_layout(names):
        draw_spectra(figure, layout, classes, singly=True)
    else:
        draw_class_values(figure, names, classes, importance)


def draw_spectra(
    figure: Figure, layout: SpectralLayout, classes: Mapping[str, Floats], singly: bool = False
) -> None:
    """A panel per channel: each class's mean ± sd or, ``singly``, its first few rows."""
    names, frequencies, means = layout.grid([rows.mean(axis=0) for rows in classes.values()])
    sds = layout.grid([rows.std(axis=0) for rows in classes.values()])[2]
    contrast = np.nanmax(np.ptp(means, axis=0), axis=1)
    shown = np.sort(np.argsort(-contrast, kind="stable")[:MOST_PANELS])
    panels = _panels(figure, [plain(names[row], 14) for row in shown], 1.55)
    dashed, alpha = len(classes) > 3 and not singly, style.band_opacity(len(classes))
    for index, rows in enumerate(classes.values()):
        colour = style.colour(index)
        lines = layout.grid(rows[:MOST_PROTOTYPES])[2] if singly else means[index, None]
        for axes, row in zip(panels, shown, strict=True):
            known = ~np.isnan(means[index, row])
            x, mean, sd = frequencies[known], means[index, row, known], sds[index, row, known]
            if not singly:
                axes.fill_between(x, mean - sd, mean + sd, color=colour, alpha=alpha, linewidth=0)
            axes.plot(
                x,
                lines[:, row, known].T,
                color=colour,
                linestyle=style.dashes(index * dashed),
                linewidth=0.9 if len(lines) > 1 else 1.6,
                marker="o" if len(x) == 1 else "",
            )
    extent = Bbox.union([axes.viewLim for axes in panels])
    for axes in panels:
        axes.set(xlim=extent.intervalx, ylim=extent.intervaly)
    figure.supxlabel("Frequency (Hz)", fontsize=10)
    figure.supylabel("Band power", fontsize=10)
    handles = [
        Line2D([], [], color=style.colour(index), linestyle=style.dashes(index * dashed))
        for index in range(len(classes))
    ]
    _class_legend(figure, handles, classes)


def _panels(figure: Figure, titles: Sequence[str], height: float) -> list[Axes]:
    """Equal panels in as few rows as the width allows; the caller gives them equal limits.

    Only the outer ones have ticks, and no axis is shared: those are most of a panel's cost.
    """
    n_rows = math.ceil(len(titles) / (5 if figure.get_figwidth() > 6 else 2))
    n_columns = math.ceil(len(titles) / n_rows)
    figure.set_figheight(max(2.9, 0.9 + height * n_rows))
    panels: list[Axes] = []
    for index, title in enumerate(titles):
        axes = figure.add_subplot(n_rows, n_columns, index + 1)
        axes.set_title(title, y=1, pad=3)
        is_outer = index + n_columns >= len(titles), index % n_columns == 0
        for axis, has_ticks in zip((axes.xaxis, axes.yaxis), is_outer, strict=True):
            axis.set_major_locator(
                MaxNLocator(4, steps=[1, 2, 5, 10]) if has_ticks else NullLocator()
            )
            axis.set_visible(has_ticks)
        panels.append(axes)
    return panels


def _class_legend(figure: Figure, handles: Sequence[Line2D], labels: Iterable[str]) -> None:
    texts = [plain(label) for label in labels]
    columns = style.legend_columns(texts, figure.get_figwidth())
    figure.legend(handles, texts, loc="outside upper center", ncols=columns)


def draw_class_values(
    figure: Figure, names: Sequence[str], classes: Mapping[str, Floats], importance: Floats
) -> None:
    """A line for each of the most important features, with a mark for each class's first rows."""
    shown = np.argsort(-importance, kind="stable")[:MOST_FEATURES]
    figure.set_figheight(max(2.2, 1.2 + 0.25 * len(shown)))
    axes = figure.subplots()
    handles = []
    for index, rows in enumerate(classes.values()):
        values = rows[:MOST_PROTOTYPES, shown]
        places = np.tile(np.arange(len(shown)), len(values))
        handles += axes.plot(
            values.ravel(), places, style.marker(index), color=style.colour(index), alpha=0.85
        )
    axes.set_yticks(range(len(shown)), style.row_names(axes, names, shown))
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel="Value")
    axes.grid(axis="y")
    _class_legend(figure, handles, classes)


def draw_projection(
    axes: Axes,
    points: Floats,
    labels: NDArray[Any],
    prototypes: Floats,
    prototype_labels: NDArray[Any],
) -> None:
    """Rows as small marks and prototypes as large ones, in a model's two leading directions."""
    classes = by_class(points, labels)
    handles = []
    for index, (label, rows) in enumerate(classes.items()):
        look: dict[str, Any] = {"marker": style.marker(index), "color": style.colour(index)}
        sample = rows[:: 1 + len(rows) * len(classes) // 700]
        axes.plot(*sample.T, linestyle="", markersize=3, alpha=0.4, mew=0, **look)
        own = prototypes[prototype_labels.astype(str) == label][:25]
        handles += axes.plot(*own.T, linestyle="", markersize=7, mec="k", mew=0.8, zorder=3, **look)
    axes.set(xlabel="First direction", ylabel="Second direction")
    style.legend_above(axes, handles, [plain(label) for label in classes])


def draw_sway(figure: Figure, traces: Sequence[SwayTrace]) -> None:
    """A panel per trial with the path of the centre of pressure, all on one scale."""
    labels = sorted({trace.label for trace in traces})
    titles = [f"{plain(trace.label, 10)}, {plain(trace.subject, 7)}" for trace in traces]
    panels = _panels(figure, titles, 1.9)
    paths = [trace.xy - np.nanmean(trace.xy, axis=0) for trace in traces]
    reach = 1.05 * max(float(np.nanmax(np.abs(path))) for path in paths) or 1.0
    for axes, trace, path in zip(panels, traces, paths, strict=True):
        colour = style.colour(labels.index(trace.label))
        axes.plot(*path[:: 1 + len(path) // 1500].T, color=colour, linewidth=0.6)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), box_aspect=1)
    unit = f" ({plain(traces[0].unit)})" if traces[0].unit else ""
    figure.supxlabel(f"x{unit}", fontsize=10)
    figure.supylabel(f"y{unit}", fontsize=10)
