"""A report as sections of blocks, and as one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Literal, TypeAlias

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from evenfold._core.labels import printable


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    style: Literal["plain", "lead", "note", "caution"] = "plain"


@dataclass(frozen=True)
class Items:
    """A bulleted list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Cards:
    """Headline figures: a title, a value and a line of detail for each."""

    cards: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Table:
    """A frame of text. Its `words` columns are set left, and its `marked` rows stand out."""

    frame: pd.DataFrame
    caption: str = ""
    words: Sequence[int] = (0,)
    marked: Sequence[int] = ()
    wraps: bool = False  # Whether numbers may take two lines, to fit many columns in.


@dataclass(frozen=True)
class Picture:
    """An inline SVG, which shares a line with another unless it is `wide`."""

    svg: Markup
    caption: str
    wide: bool = False


Block: TypeAlias = Text | Items | Cards | Table | Picture


@dataclass(frozen=True)
class Section:
    """A heading and what comes under it."""

    title: str
    blocks: Sequence[Block]


def render(title: str, subtitle: str, sections: Sequence[Section]) -> str:
    """Lay out a page. All text is escaped; only the figures' SVG is not."""
    return _template().render(
        title=title, subtitle=subtitle, sections=sections, version=version("evenfold")
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("evenfold.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")
