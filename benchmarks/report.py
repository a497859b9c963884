"""Drawing a comparison's report, against Matplotlib saving as many one-line figures."""

import io

from matplotlib.figure import Figure

from benchmarks.harness import Row, best_times, eyes, peak_megabytes
from lvqkit.report.comparison import comparison_report
from lvqkit.validation import LabelledData, compare


def rows():
    X, y, subjects = eyes()
    names = [f"E{channel}_{band}Hz" for channel in range(9) for band in range(1, 36)]
    data = LabelledData.of(X, y, feature_names=names, subjects=subjects)
    comparison = compare(data, methods="grlvq,lda", tune=False, repeats=2)
    page = comparison_report(comparison)["report.html"]
    n_figures = page.count(b"<svg")

    def report():
        comparison_report(comparison)

    def one_line_figures():
        for _ in range(n_figures):
            figure = Figure(layout="constrained")
            figure.subplots().plot([0, 1])
            figure.savefig(io.BytesIO(), format="svg")

    ours, floor = best_times(report, one_line_figures)
    yield Row(
        "Draw the report, 2,956 × 315",
        ours,
        f"Matplotlib, {n_figures} one-line figures",
        floor,
        peak_megabytes(report),
        f"page of {len(page) / 1000:.0f} kB",
    )
