"""Matplotlib figures in the report's style, as inline SVG."""

import io
import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evenfold._core.labels import printable
from evenfold.report.page import Picture

Draw: TypeAlias = Callable[[Axes], object]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#7a8590"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", GREY)
MARKERS = "os^Dv<>P"
LINES = ("-", "--", "-.", ":")

_STYLE: dict[str, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 8.5,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # A column named with dollar signs is text, not mathematics.
}
_PAGE_INCHES = 9.8
_MOST_COLUMNS = 4


def short(text: object, width: int = 32) -> str:
    """Fit a user's text on one line of a figure."""
    line = printable(text).replace("\n", " ")
    return line if len(line) <= width else line[: width - 1] + "\N{HORIZONTAL ELLIPSIS}"


def picture(
    caption: str,
    panels: Sequence[tuple[str, Draw]],
    *,
    labels: tuple[str, str] = ("", ""),
    height: float = 3.5,
    wide: bool = False,
    projection: str | None = None,
) -> Picture:
    """Draw titled panels in a grid, with the axis labels and the first panel's legend shared."""
    rows = math.ceil(len(panels) / _MOST_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    wide = wide or len(panels) > 1
    if columns > 2:
        height = 0.5 + rows * min(height, 0.85 * _PAGE_INCHES / columns)
    # Glyphs that Matplotlib's font lacks are drawn by the browser's.
    with style.context(["default", {**_STYLE, "svg.hashsalt": caption}]), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        figure = Figure(
            (_PAGE_INCHES if wide else 0.48 * _PAGE_INCHES, height), layout="constrained"
        )
        for position, (title, draw) in enumerate(panels):
            axes = figure.add_subplot(rows, columns, position + 1, projection=projection)
            draw(axes)
            axes.set_title(short(title, 130 // columns if wide else 50))
            if labels[0] and position + columns >= len(panels):
                axes.set_xlabel(labels[0])
            if position % columns == 0:
                axes.set_ylabel(labels[1])
        handles, names = figure.axes[0].get_legend_handles_labels()
        if handles:
            figure.legend(handles, names, loc="outside upper center", ncols=4 if wide else 3)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    return Picture(_inline(svg.getvalue()), caption, wide)


def _inline(document: str) -> Markup:
    """Cut what only a file of its own needs, and the numbered ids that each figure would repeat."""
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", document[document.index("<svg") :], count=2)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))
