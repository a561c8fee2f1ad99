"""A figure: its numbers, and the way to draw them. Matplotlib is loaded only to do that.

Every figure is drawn at the size at which a journal prints it: one column wide, or two.
"""

import io
import logging
import math
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from string import ascii_uppercase
from typing import IO, TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import pandas as pd

from evenfold._core.files import PathLike
from evenfold._core.labels import printable
from evenfold._core.processes import process_map
from evenfold._core.threads import quietly
from evenfold.errors import EvenfoldWarning
from evenfold.report.scripts import fonts_for, in_reading_order, why_illegible, wrapped

if TYPE_CHECKING:
    import matplotlib.figure
    from matplotlib.axes import Axes

R = TypeVar("R")
Corner: TypeAlias = Literal["upper left", "upper right", "lower right"]
COLUMN_INCHES, PAGE_INCHES = 3.35, 6.7  # 85 and 170 mm.
POINTS = 8
_STYLE: dict[str, Any] = {
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": POINTS,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "font.size": POINTS,
    "legend.fontsize": POINTS - 0.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.labelspacing": 0.35,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "text.parse_math": False,  # A column named with dollar signs is text, not mathematics.
    **{f"{axis}tick.labelsize": POINTS - 0.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
}
_MOST_COLUMNS = 4
_WIDER_THAN_ARIAL = 1.12  # DejaVu Sans is, which every computer has.
_TALLEST_INCHES = 8.5
_UNDATED = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_STYLE_LOCK = threading.RLock()  # Matplotlib's settings are the whole process's.


@dataclass(frozen=True, repr=False)
class Figure:
    """A figure of one panel or several.

    Attributes
    ----------
    name : str
        Its key among a document's `figures`.
    data : pandas.DataFrame
        All that is drawn. A column `panel`, if there is one, has the title of each row's panel.
    draw : callable
        Draws one panel's rows on some axes.
    caption : str
    labels : pair of str
        Those of the two axes.
    height : float
        Of a row of panels, in inches. Several panels are kept about square, unless it is a
        `fixed_height`.
    legend : str or None
        Where the legend goes inside a lone panel, as Matplotlib names it. If this is None, or
        there are several panels, it goes above them.
    parts : tuple of Figure
        The figures that are its lettered panels, if it was made by `lettered`.
    creator : str
        What its files name as their maker.
    """

    name: str
    data: pd.DataFrame
    draw: Callable[["Axes", pd.DataFrame], object]
    caption: str
    labels: tuple[str, str] = ("", "")
    height: float = 3.0
    wide: bool = False
    projection: str | None = None
    shares_y: bool = False
    fixed_height: bool = False
    legend: Corner | None = None
    parts: tuple["Figure", ...] = ()
    creator: str = ""

    @classmethod
    def lettered(
        cls, name: str, parts: Sequence["Figure"], caption: str, **layout: Any
    ) -> "Figure":
        """Join figures of one panel each, as the panels A, B and so on of one."""
        frames = [
            part.data.assign(panel=letter)
            for part, letter in zip(parts, ascii_uppercase, strict=False)
        ]
        data = pd.concat(frames, ignore_index=True)
        return cls(name, data, parts[0].draw, caption, parts=tuple(parts), **layout)

    def __repr__(self) -> str:
        return f"<Figure {self.name!r}: {self.caption}>"

    def _repr_svg_(self) -> str:
        file = io.StringIO()
        self.save(file, "svg")
        return file.getvalue()

    @property
    def panels(self) -> dict[str, pd.DataFrame]:
        """The rows of each panel, by its title."""
        if self.parts:
            return {k: part.data for k, part in zip(ascii_uppercase, self.parts, strict=False)}
        if "panel" not in self.data:
            return {"": self.data}
        return {str(title): rows for title, rows in self.data.groupby("panel", sort=False)}

    @property
    def fills_the_width(self) -> bool:
        """Whether it takes both columns of a page."""
        return self.wide or len(self.panels) > 1

    def plot(self, ax: "Axes | None" = None, *, panel: int = 0) -> "matplotlib.figure.Figure":
        """Draw one panel on your own axes, or else all of them on a new Matplotlib figure."""
        if ax is None:
            with self._drawn() as (figure, _):
                return figure
        title, rows = list(self.panels.items())[panel]
        own = self.parts[panel] if self.parts else self
        own.draw(ax, rows)
        ax.set(title=short(title, 50), xlabel=own.labels[0], ylabel=own.labels[1])
        if ax.get_legend_handles_labels()[0]:
            ax.legend()
        root = ax.get_figure(root=True)
        assert root is not None
        return root

    def save(self, file: PathLike | IO[Any], format: str | None = None) -> None:
        """Write it as SVG, as PDF or as a PNG of 300 dots an inch, by the file's extension."""
        text = self._save_each([(file, format)])
        # A browser draws the text of an SVG, with its own fonts.
        if not _is_svg(file, format) and (problem := why_illegible(text)):
            warnings.warn(problem, EvenfoldWarning, 2)

    def files(self, *formats: str) -> tuple[list[bytes], str]:
        """Return the contents of its file in each format, and the text that it shows."""
        files = [io.BytesIO() for _ in formats]
        text = self._save_each(zip(files, formats, strict=True))
        return [file.getvalue() for file in files], text

    def _save_each(self, files: Iterable[tuple[PathLike | IO[Any], str | None]]) -> str:
        """Lay it out once, and write it to several files. Return the text that it shows."""
        with self._drawn() as (figure, text):
            for file, format in files:
                metadata: dict[str, Any] = dict(_UNDATED) if _is_svg(file, format) else {}
                metadata |= {"Creator": self.creator} if self.creator else {}
                is_png = format == "png" or str(file).endswith(".png")
                quick: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}} if is_png else {}
                figure.savefig(file, format=format, metadata=metadata or None, **quick)
        return text

    @contextmanager
    def _drawn(self) -> Iterator[tuple["matplotlib.figure.Figure", str]]:
        """Draw it in fonts that have its characters, which are known only once it is drawn."""
        from matplotlib import rcParams, style
        from matplotlib.text import Text

        settings = {**_STYLE, "svg.hashsalt": self.name}
        with _STYLE_LOCK, quietly(), style.context(["default", settings]):
            rcParams["font.family"] = [*fonts_for().families, "sans-serif"]
            figure = self._grid()
            text = " ".join(each.get_text() for each in figure.findobj(Text))
            if (fonts := fonts_for(text)).families != fonts_for().families:
                rcParams["font.family"] = [*fonts.families, "sans-serif"]
                figure = self._grid()
            self._lay_out(figure)
            yield figure, text

    def _grid(self) -> "matplotlib.figure.Figure":
        import matplotlib.figure
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        panels = self.panels
        most = 2 if len(panels) == 4 or self.parts else 3
        if len(panels) > 12 or (self.shares_y and self.fixed_height):
            most = _MOST_COLUMNS
        rows = math.ceil(len(panels) / most)
        columns = math.ceil(len(panels) / rows)
        width, height = PAGE_INCHES if self.fills_the_width else COLUMN_INCHES, rows * self.height
        if columns > 1 and not self.fixed_height:
            height = min(0.4 + rows * min(self.height, 0.88 * width / columns), _TALLEST_INCHES)
        figure = matplotlib.figure.Figure((width, height), dpi=72)
        FigureCanvasAgg(figure)  # It measures the text.
        ems = 0.85 * 72 * width / columns / POINTS
        for position, (title, data) in enumerate(panels.items()):
            like = figure.axes[0] if self.shares_y and position else None
            own = self.parts[position] if self.parts else self
            axes = figure.add_subplot(
                rows, columns, position + 1, projection=own.projection, sharey=like
            )
            own.draw(axes, data)
            if self.parts:
                axes.set_title(title, loc="left", fontweight="bold", fontsize=POINTS + 2)
            elif len(panels) > 1:
                axes.set_title(fitted(title, ems))
            if own.labels[0] and (self.parts or position + columns >= len(panels)):
                axes.set_xlabel(fitted(own.labels[0], ems))
            if self.parts or position % columns == 0:
                axes.set_ylabel(fitted(own.labels[1], 0.8 * 72 * height / rows / POINTS))
            elif self.shares_y:
                axes.tick_params(labelleft=False)
            if own.legend and (self.parts or len(panels) == 1):
                axes.legend(loc=own.legend).set_in_layout(False)
        return figure

    def _lay_out(self, figure: "matplotlib.figure.Figure") -> None:
        """Fit the panels in, under one legend for all those that have none of their own."""
        from matplotlib.layout_engine import TightLayoutEngine

        entries: dict[str, Any] = {}
        top = 1.0
        for axes in figure.axes:
            if axes.get_legend() is None:
                handles, names = axes.get_legend_handles_labels()
                entries |= dict(zip(names, handles, strict=True))
        if len(self.parts) == 3 and entries:  # A corner is free.
            corner = {"bbox_to_anchor": (0.55, 0.05, 0.45, 0.42), "labelspacing": 0.8}
            figure.legend(list(entries.values()), list(entries), loc="center left", **corner)
            entries = {}
        for columns in range(min(len(entries), 6), 0, -1):
            legend = figure.legend(
                list(entries.values()), list(entries), loc="upper center", ncols=columns
            )
            box = legend.get_window_extent()
            if box.width <= figure.bbox.width or columns == 1:
                figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)
                top = 1 - (box.height + POINTS / 2) / figure.bbox.height
                break
            legend.remove()
        # Once, here. An engine on the figure would measure it twice, and then draw it twice.
        TightLayoutEngine(pad=0.5, h_pad=1.2, w_pad=1.2, rect=(0, 0, 1, top)).execute(figure)


def draw_all(draw: Callable[[Figure], R], figures: Iterable[Figure]) -> list[R]:
    """Call a function that draws with each figure, on every process that can help."""
    given, drawn = list(figures), dict[int, R]()
    slowest_first = sorted(given, key=lambda figure: -len(figure.panels))
    process_map(draw, slowest_first, lambda figure, own: drawn.update({id(figure): own}), 1)
    return [drawn[id(figure)] for figure in given]


def _is_news(record: logging.LogRecord) -> bool:
    """Tell a message from Matplotlib's note that a font for another script has no bold."""
    return "Failed to find font weight" not in record.getMessage()


logging.getLogger("matplotlib.font_manager").addFilter(_is_news)


def _is_svg(file: object, format: str | None) -> bool:
    return format == "svg" or str(file).endswith(".svg")


def short(text: object, width: int = 32) -> str:
    """Fit a user's text on one line of a figure, of so many characters."""
    line = printable(text).replace("\n", " ")
    return in_reading_order(
        line if len(line) <= width else line[: width - 1] + "\N{HORIZONTAL ELLIPSIS}"
    )


def fitted(text: object, ems: float, most_lines: int = 2) -> str:
    """Fit a user's text on a few lines of a figure, of a given width."""
    lines = wrapped(printable(text).replace("\n", " "), ems / _WIDER_THAN_ARIAL, most_lines).split(
        "\n"
    )
    return "\n".join(map(in_reading_order, lines))
