"""A document as one HTML file that needs no network."""

import re

from markupsafe import Markup

from evenfold._core.templates import templates
from evenfold.report.document import Document
from evenfold.report.figure import Figure, draw_all
from evenfold.report.scripts import in_reading_order


def to_html(document: Document) -> str:
    """Lay out a page. All text is escaped; only the figures' SVG is not."""
    figures = [block for block in document if isinstance(block, Figure)]
    drawn = dict(zip(map(id, figures), draw_all(_inline, figures), strict=True))
    environment = templates("evenfold.report.render", ".")
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["svg"] = lambda figure: drawn[id(figure)]
    environment.filters["ordered"] = lambda text: in_reading_order(str(text))
    return environment.get_template("page.html").render(document=document)


def _inline(figure: Figure) -> Markup:
    """Cut what only a file of its own needs, and the numbered ids that each figure would repeat."""
    whole = figure._repr_svg_()
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", whole[whole.index("<svg") :], count=2)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))
