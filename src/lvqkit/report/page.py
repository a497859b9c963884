"""Turn a page's blocks into one HTML file that needs no network, and its figures."""

import io
import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from lvqkit.report.blocks import Chart, Page
from lvqkit.report.style import styled
from lvqkit.report.wording import percent
from lvqkit.runtime.version import __version__

# Inches at which a figure shows near its natural size, so that its text stays readable.
WIDE, HALF, NARROW = 10.0, 4.8, 3.9
HEIGHT = 3.4


def render(page: Page) -> dict[str, bytes]:
    """Return ``report.html`` and ``figures/*.svg`` by relative path."""
    files: dict[str, bytes] = {}

    def inline(chart: Chart, narrow: bool = False) -> Markup:
        svg = to_svg(chart, NARROW if narrow else WIDE if chart.wide else HALF)
        if not narrow:
            files[f"figures/{chart.name}.svg"] = svg.encode()
        return Markup(svg)  # Matplotlib has escaped the text inside.

    environment = Environment(
        loader=PackageLoader("lvqkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        page=page,
        inline=inline,
        kind=lambda block: type(block).__name__,
        percent=percent,
        version=__version__,
    )
    # A file's name may hold bytes that are no text.
    return {"report.html": html.encode(errors="replace"), **files}


def to_svg(chart: Chart, width: float) -> str:
    """Draw a chart ``width`` inches wide. The same chart always gives the same text."""
    buffer = io.StringIO()
    with styled(salt=f"{chart.name} {width}"):
        figure = Figure(figsize=(width, HEIGHT), dpi=72, layout="constrained")
        canvas = FigureCanvasSVG(figure)
        chart.draw(figure)
        # With the engine still attached, saving would draw everything twice.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        canvas.print_svg(buffer, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = buffer.getvalue()
    # Groups' identifiers would repeat from figure to figure, and nothing refers to them.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    return re.sub(r' d="[^"]*"(?=[^<>]*/>)', _shorter_path, re.sub(r"\n +", "\n", svg))


def _shorter_path(path: re.Match[str]) -> str:
    """Drop the digits that are finer than a hundredth of a point."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", "")
