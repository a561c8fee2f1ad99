"""The kinds of result that are saved as a folder, and which may replace which."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evenfold._core.files import check_replaceable, present
from evenfold.errors import listed, quoted_path, refusal, remedy

SUMMARY, REPORT = "summary.json", "report.html"
PREDICTIONS, SCORES = "predictions.csv", "scores.csv"
RECORD, MODEL, CALCULATOR = "record.zip", "model.evenfold", "calculator.html"
MANUSCRIPT = ("manuscript.docx", "figures", "tables")
# Each kind, and a key of its summary that no kind below it has.
_MARKS = {
    "reproduction": "paper",
    "study": "resampling",
    "model update": "update",
    "validation": "shifts",
}
_RESULTS = (SUMMARY, REPORT, PREDICTIONS, SCORES, RECORD, MODEL, CALCULATOR)


def kind_in(folder: Path) -> str | None:
    """Return the kind of result that a folder holds, if it holds one."""
    with suppress(OSError, ValueError, TypeError):
        summary = json.loads((folder / SUMMARY).read_bytes())
        if "classes" in summary:
            return next((kind for kind, mark in _MARKS.items() if mark in summary), None)
    # A study that has lost its summary is still worth keeping. A model alone is only a copy.
    left = present(folder, _RESULTS[:-1])
    return "study" if MODEL in left and len(left) > 1 else None


def claim_folder(folder: Path, kind: str, names: Iterable[str], *, force: bool) -> None:
    """Refuse a folder that holds another kind of result, or without `force` any of these files."""
    elsewhere = remedy("to name another folder", folder=None)
    if (earlier := kind_in(folder)) not in (None, kind):
        text = f"{quoted_path(folder)} holds a {earlier}, which a {kind} never replaces."
        raise refusal("folder_of_another_kind", text, elsewhere)
    taken = present(folder, names)
    for name in taken:
        check_replaceable(folder / name)
    if taken and not force:
        what = f"a {earlier}" if earlier else "files with the names of the results"
        text = f"{quoted_path(folder)} already holds {what} ({listed(taken)})."
        raise refusal("folder_taken", text, elsewhere, remedy("to replace them", force=True))


def protect_results(path: Path) -> None:
    """Refuse to write a lone file over one that belongs to a saved result."""
    target = path.resolve()
    if target.name.lower() in _RESULTS and target.exists() and (kind := kind_in(target.parent)):
        text = f"{quoted_path(path)} is part of a {kind}, whose files are replaced only together."
        raise refusal("part_of_result", text, remedy("to write elsewhere", path=None))
