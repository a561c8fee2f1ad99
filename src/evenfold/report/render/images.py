"""A document's figures and tables as files of their own, for a journal."""

import re
import warnings
from operator import methodcaller
from pathlib import Path

from evenfold.errors import EvenfoldWarning
from evenfold.report.document import Document
from evenfold.report.figure import draw_all
from evenfold.report.scripts import why_illegible
from evenfold.tables import write_csv


def write_figures(document: Document, folder: Path) -> dict[str, Path]:
    """Write each figure as SVG and as a PNG of 300 dots an inch. Return the PNGs by figure."""
    folder.mkdir(exist_ok=True)
    pictures = {name: folder / f"{_stem(name)}.png" for name in document.figures}
    drawn = draw_all(methodcaller("files", "png", "svg"), document.figures.values())
    for picture, ((png, svg), _) in zip(pictures.values(), drawn, strict=True):
        picture.write_bytes(png)
        picture.with_suffix(".svg").write_bytes(svg)
    if problem := why_illegible(" ".join(text for _, text in drawn)):
        warnings.warn(problem, EvenfoldWarning, 2)
    return pictures


def write_tables(document: Document, folder: Path) -> None:
    """Write each table as it is printed, as CSV."""
    folder.mkdir(exist_ok=True)
    for name, table in document.tables.items():
        write_csv(table.cells, folder / f"{_stem(name)}.csv")


def _stem(name: str) -> str:
    """Name a file safely. A name starts with its number, so two never come to the same."""
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:60]
