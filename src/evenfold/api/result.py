"""What the results of a study, a validation and a reproduction have in common."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from evenfold._core.files import PathLike, claim_folder, write_folder
from evenfold.report.document import Document, Table
from evenfold.report.figure import Figure
from evenfold.report.render.html import to_html
from evenfold.report.summary import as_json

Writers = dict[str, Callable[[Path], object]]


class Result(ABC):
    """A summary and a report, which can be saved to a folder or shown in a notebook."""

    FILES: ClassVar[tuple[str, ...]] = ("summary.json", "report.html")

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""

    @property
    @abstractmethod
    def report(self) -> Document:
        """The report, as sections of text, tables and figures."""

    @property
    def tables(self) -> dict[str, Table]:
        """The report's tables by name, each with its numbers as `data` and its text as `cells`."""
        return self.report.tables

    @property
    def figures(self) -> dict[str, Figure]:
        """The report's figures by name, each with its numbers as `data`, `plot` and `save`."""
        return self.report.figures

    @cached_property
    def html(self) -> str:
        """The content of `report.html`."""
        return to_html(self.report)

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the result's files, all or none. Earlier results are replaced only with `force`."""
        claim_folder(folder, self.FILES, force=force)
        summary, page = as_json(self.summary), self.html
        writers: Writers = {
            "summary.json": lambda path: path.write_bytes(summary.encode()),
            "report.html": lambda path: path.write_bytes(page.encode()),
        }
        writers |= self._other_files()
        write_folder(folder, writers)
        for name in set(self.FILES) - set(writers):
            Path(folder, name).unlink(missing_ok=True)  # It would pass for this result's.

    def _other_files(self) -> Writers:
        return {}

    def _repr_html_(self) -> str:
        # A frame keeps the report's style from spilling into the notebook's.
        page = html.escape(self.html)
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'
