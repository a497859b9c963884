"""Figures of the error against one or two parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lvqkit.report import style
from lvqkit.report.figures.relevances import add_colour_bar, label_cells
from lvqkit.report.style import plain
from lvqkit.report.wording import PROTOCOL_TITLES, setting
from lvqkit.validation.results import PROTOCOLS, Scan, ScanCurve


def draw_curves(figure: Figure, scan: Scan) -> None:
    """Training and test error against a single parameter, for all protocols together."""
    figure.set_figheight(4.6)
    axes = figure.subplots()
    ((parameter, values),) = scan.grid.items()
    numeric = all(
        isinstance(value, int | float) and not isinstance(value, bool) for value in values
    )
    places = np.array(values if numeric else range(len(values)), dtype=float)
    order = np.argsort(places)
    legend: dict[str, Any] = {}
    marks: dict[str, Any] = {}
    for number, (protocol, curve) in enumerate(scan.curves.items()):
        # Names have no order, so their points stand side by side and are not joined.
        x = places if numeric else places + 0.12 * (number - (len(scan.curves) - 1) / 2)
        index = PROTOCOLS.index(protocol)
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.marker(index)}
        legend[PROTOCOL_TITLES[protocol]] = axes.errorbar(
            x[order],
            100 * curve.test_error[order],
            100 * np.nan_to_num(curve.test_sd[order]),
            linestyle="-" if numeric else "",
            elinewidth=0.9,
            **look,
        )[0]
        if protocol in ("subjects", "holdout"):
            legend[f"{PROTOCOL_TITLES[protocol]}, training"] = axes.plot(
                x[order],
                100 * curve.train_error[order],
                linestyle=":" if numeric else "",
                mfc="w",
                markersize=4,
                **look,
            )[0]
        marks |= _mark_cells(axes, x, curve, is_first=number == 0)
    legend["Largest class"] = axes.axhline(
        100 * scan.majority_error, color=style.GREY, linestyle="--", linewidth=1
    )
    legend |= marks
    if not numeric:
        _name_values(axes, values)
    elif scan.is_logarithmic(parameter):
        axes.set_xscale("log")
        style.plain_log_ticks(axes.xaxis)
    axes.set(xlabel=plain(parameter, 30), ylabel="Error (%)", ylim=(0, None))
    axes.grid(axis="y")
    style.legend_above(axes, list(legend.values()), list(legend))


def _mark_cells(axes: Axes, x: np.ndarray, curve: ScanCurve, is_first: bool) -> dict[str, Any]:
    ink: dict[str, Any] = {"color": style.INK, "mfc": "none", "zorder": 4}
    error, legend = 100 * curve.test_error, {}
    for cells, marker, meaning in (
        (curve.majority_vote, "x", "Votes for one class"),
        (~curve.converged, "+", "Did not converge"),
    ):
        if (cells & ~np.isnan(error)).any():
            legend[meaning] = axes.plot(x[cells], error[cells], marker, ms=10, **ink)[0]
    if is_first and (best := curve.best_cell):
        legend["Minimum (optimistic)"] = axes.plot(x[best], error[best], "o", ms=13, **ink)[0]
    return legend


def _name_values(axes: Axes, values: Sequence[Any]) -> None:
    names = style.plain_apart(map(setting, values), 16)
    crowded = 0.09 * len(names) * (1 + max(map(len, names))) > style.width_of(axes) - 0.7
    axes.set_xticks(range(len(names)), names, rotation=90 * crowded)
    axes.set_xlim(-0.5, len(names) - 0.5)


def draw_heat_map(figure: Figure, scan: Scan, curve: ScanCurve) -> None:
    """Test error against two parameters; the first runs along the bottom."""
    figure.set_figheight(4.4)
    axes = figure.subplots()
    (across, columns), (upward, rows) = scan.grid.items()
    error = 100 * curve.test_error.T
    # One scale for all protocols, with most colours near the minimum and none past guessing.
    everything = 100 * np.array([each.test_error for each in scan.curves.values()])
    low = float(np.nanmin(everything))
    high = max(min(float(np.nanmax(everything)), 100 * scan.majority_error), low + 0.1)
    norm = PowerNorm(0.5, low, high, clip=True)
    image = axes.imshow(error, "YlGnBu", norm, origin="lower", aspect="auto", interpolation="none")
    has_room = len(columns) <= 11 and len(rows) <= 14
    for (row, column), value in np.ndenumerate(error):
        digits = int(value < (99.9 if len(columns) <= 7 else 9.9))
        text = "×" if curve.majority_vote[column, row] else f"{value:.{digits}f}" * has_room
        text += "" if curve.converged[column, row] else "+"
        if text and not np.isnan(value):
            shade = "w" if np.asarray(norm(value)) > 0.55 else "k"
            axes.text(column, row, text, ha="center", va="center", color=shade, fontsize=9)
    if best := curve.best_cell:
        corner = (best[0] - 0.5, best[1] - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, color=style.RED, lw=2, clip_on=False))
    names = [style.plain_apart(map(setting, values), 12) for values in (columns, rows)]
    label_cells(axes, names[0], names[1], room=1.0)
    axes.set(xlabel=plain(across, 30), ylabel=plain(upward, 30))
    axes.set_facecolor("#c5ccd3")
    add_colour_bar(axes, image, "Test error (%)")
