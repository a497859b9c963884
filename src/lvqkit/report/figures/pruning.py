"""Figures of what follows from a ranking of features: its stability, and pruning by it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import rankdata

from lvqkit.relevance.results import PruningCurve
from lvqkit.report import style
from lvqkit.report.figures.relevances import highest_drawn
from lvqkit.report.style import plain
from lvqkit.validation.results import Floats

_MOST_RANKS = 12


def draw_pruning(figure: Figure, curves: Mapping[str, PruningCurve]) -> None:
    """Each method's error against the number kept, with a ring where that is enough."""
    axes = figure.subplots()
    handles, alpha = [], style.band_opacity(len(curves))
    for index, curve in enumerate(curves.values()):
        colour, mean, sd = style.colour(index), 100 * curve.mean, 100 * curve.sd
        low = (mean - sd).clip(0)
        axes.fill_between(curve.counts, low, mean + sd, color=colour, alpha=alpha, linewidth=0)
        handles += axes.plot(curve.counts, mean, color=colour, marker=style.marker(index), ms=4)
        error = 100 * curve.error_at(curve.enough)
        axes.plot(curve.enough, error, "o", color=colour, mfc="none", markersize=12, mew=1.3)
    if curve.counts[-1] == len(curve.counts):
        axes.set_xticks(curve.counts)
    else:
        axes.set_xscale("log")
        style.plain_log_ticks(axes.xaxis)
    axes.set(xlabel=f"{curve.unit.capitalize()}s kept", ylabel="Test error (%)", ylim=(0, None))
    axes.grid(axis="y")
    style.legend_above(axes, handles, [plain(method) for method in curves])


def draw_ranks(figure: Figure, names: Sequence[str], relevances: Floats) -> None:
    """The rank that each split gives to the features that lead on average."""
    shown = np.argsort(-relevances.mean(axis=0), kind="stable")[:_MOST_RANKS]
    figure.set_figheight(max(2.0, 0.85 + 0.225 * len(shown)))
    axes = figure.subplots()
    ranks, rows = rankdata(-relevances, axis=1)[:, shown], np.arange(len(shown))
    axes.hlines(rows, ranks.min(axis=0), ranks.max(axis=0), color="#b9d3e3", linewidth=3)
    axes.plot(ranks.ravel(), np.tile(rows, len(ranks)), "o", color=style.BLUE, alpha=0.6, mew=0)
    axes.set_yticks(rows, style.row_names(axes, names, shown))
    if len(names) <= _MOST_RANKS:
        axes.set(xticks=rows + 1, xlim=(0.6, len(names) + 0.4))
    else:
        axes.set(xscale="log", xlim=(0.85, 1.1 * len(names)))
        style.plain_log_ticks(axes.xaxis)
    label = style.admitting("Rank", highest_drawn(len(shown), len(names)))
    axes.set(ylim=(len(shown) - 0.5, -0.5), xlabel=label)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
