"""What the results of a study, a validation and a reproduction have in common."""

import html
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from evenfold._core.files import PathLike, check_closed, holding, protect, write_folder
from evenfold._core.typing import Interval
from evenfold._core.words import ranged
from evenfold.api.folders import MANUSCRIPT, REPORT, SUMMARY, claim_folder, kind_in
from evenfold.errors import Notice, listed
from evenfold.report.document import Document, Table
from evenfold.report.figure import Figure
from evenfold.report.render.html import to_html
from evenfold.report.summary import as_json
from evenfold.study.assessment import Assessment

Writers = dict[str, Callable[[Path], object]]


@dataclass(frozen=True, repr=False)
class Result(ABC):
    """A summary and a report, which can be saved to a folder or shown in a notebook.

    Attributes
    ----------
    KIND : str
        Its name in `folders`. A result replaces only one of its own kind.
    FILES : tuple of str
        Every file that `save` may write.
    DERIVED : tuple of str
        Files and folders that are made from a saved result. They would be stale beside a newer
        one, but may hold the user's own work, so they are set aside and not deleted.
    inputs : tuple of pathlib.Path
        The files that it was made from, which `save` never replaces.
    """

    KIND: ClassVar[str]
    FILES: ClassVar[tuple[str, ...]] = (SUMMARY, REPORT)
    DERIVED: ClassVar[tuple[str, ...]] = ()

    inputs: tuple[Path, ...] = field(default=(), kw_only=True)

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
        """Write the result's files, all or none.

        An earlier result of the same kind is replaced only with `force`, and one of another never.
        """
        path = Path(folder)
        with holding(path):
            self.claim(path, self.inputs, force=force)
            summary, page = as_json(self.summary), self.html
            writers: Writers = {
                SUMMARY: lambda draft: draft.write_bytes(summary.encode()),
                REPORT: lambda draft: draft.write_bytes(page.encode()),
            }
            writers |= self._other_files()
            shelf = write_folder(path, writers, remove=self.FILES, set_aside=self.stale_in(path))
        if shelf is not None:
            moved = listed(sorted(entry.name for entry in shelf.iterdir()))
            message = "Moved %s, of the earlier %s, to %s."
            logging.getLogger("evenfold").warning(message, moved, self.KIND, shelf)

    @classmethod
    def claim(cls, folder: Path, inputs: Iterable[PathLike], *, force: bool) -> None:
        """Refuse a folder in which saving would replace an input, or what it may not replace."""
        protect(inputs, [folder / name for name in (*cls.FILES, *cls.stale_in(folder))])
        claim_folder(folder, cls.KIND, cls.FILES, force=force)
        for name in cls.stale_in(folder):
            check_closed(folder / name)

    @classmethod
    def stale_in(cls, folder: Path) -> list[str]:
        """Return the names that saving into this folder would set aside."""
        return [name for name in cls.DERIVED if name not in cls.FILES] if kind_in(folder) else []

    def _other_files(self) -> Writers:
        return {}

    def _repr_html_(self) -> str:
        # A frame keeps the report's style from spilling into the notebook's.
        page = html.escape(self.html)
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'


class Estimates(dict[str, Interval]):
    """Each score's `value`, `low` and `high`, which print as a table."""

    def __repr__(self) -> str:
        return "\n".join(f"{name:<24}{ranged(*found)}" for name, found in self.items())


class Findings(tuple[Notice, ...]):
    """Notices, which print a line each."""

    def __repr__(self) -> str:
        return "\n".join(f"[{notice.code}] {notice.message}" for notice in self) or "No findings."


@dataclass(frozen=True, repr=False)
class Assessed(Result):
    """The result of a study, a validation or an update, of which the rest are views."""

    DERIVED: ClassVar = MANUSCRIPT

    record: Assessment

    def __repr__(self) -> str:
        found = self.record.performance
        auroc = ranged(*found.estimate["auroc"])
        return f"<{self.KIND.capitalize()} of {found.event}: AUROC {auroc}>"

    @property
    def estimate(self) -> Estimates:
        """Each score with its interval: corrected for a study's choice, and after an update."""
        return Estimates(self.record.performance.estimate)

    @property
    def findings(self) -> Findings:
        """What was assumed of the table, and what was noticed in it."""
        return Findings(self.record.sample.notices)
