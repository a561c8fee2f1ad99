"""What the results of a study, a validation and a reproduction have in common."""

import html
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from evenfold._core.files import PathLike, claim_folder, write_folder
from evenfold._core.findings import Finding
from evenfold.metrics import Interval


class Result(ABC):
    """A summary and a report, which can be saved to a folder or shown in a notebook."""

    FILES: ClassVar[tuple[str, ...]] = ("summary.json", "report.html")

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""

    @property
    @abstractmethod
    def html(self) -> str:
        """The content of `report.html`."""

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the result's files, all or none. Earlier results are replaced only with `force`."""
        claim_folder(folder, self.FILES, force=force)
        summary = json.dumps(_without_nan(self.summary), indent=2, allow_nan=False) + "\n"
        page = self.html
        writers: dict[str, Callable[[Path], object]] = {
            "summary.json": lambda path: path.write_bytes(summary.encode()),
            "report.html": lambda path: path.write_bytes(page.encode()),
        }
        writers |= self._other_files()
        write_folder(folder, writers)
        for name in set(self.FILES) - set(
            writers
        ):  # An earlier result's would pass for this one's.
            Path(folder, name).unlink(missing_ok=True)

    def _other_files(self) -> dict[str, Callable[[Path], object]]:
        return {}

    def _repr_html_(self) -> str:
        # A frame keeps the report's style from spilling into the notebook's.
        page = html.escape(self.html)
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'


def describe_findings(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """Lay out findings for a summary."""
    return [{"code": f.code, "columns": list(f.columns), "message": f.message} for f in findings]


def describe_estimate(estimate: Mapping[str, Interval]) -> dict[str, dict[str, float]]:
    """Lay out scores and their intervals for a summary."""
    return {name: found._asdict() for name, found in estimate.items()}


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
