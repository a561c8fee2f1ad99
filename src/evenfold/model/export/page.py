"""The templates of the calculator and the points score."""

from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evenfold._core.labels import printable
from evenfold.model.export.about import NOT_A_DEVICE, description, title_of
from evenfold.model.model import Model


def mark(kind: str) -> str:
    """Return the words near the top of an export by which a later one knows to replace it."""
    return f"Written by evenfold export: {kind}"


def render(kind: str, model: Model, **content: object) -> str:
    """Fill a page. All text is escaped."""
    return (
        _environment()
        .get_template(f"{kind}.html")
        .render(
            mark=mark(kind),
            title=title_of(model),
            description=description(model),
            not_a_device=NOT_A_DEVICE,
            version=version("evenfold"),
            **content,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("evenfold.model.export", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
