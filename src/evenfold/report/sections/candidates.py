"""The candidates that were compared, and whether resampling helped."""

from evenfold._core.words import joined
from evenfold.report import tables
from evenfold.report.document import Items, Section, Text
from evenfold.study.record import Record


def comparisons(record: Record) -> list[Section]:
    """Return a section for each comparison that was made."""
    scores, sections = record.selection.scores, []
    noted = scores[scores["notes"] != ""].groupby(["notes", "status"], sort=False)["candidate"]
    notes = [
        f"{joined(names)} failed: {note}" if status == "failed" else f"{joined(names)}: {note}"
        for (note, status), names in noted
    ]
    if len(scores) > 1:
        sections.append(Section("Candidates", [tables.ranking(record.selection), Items(notes)]))
    elif notes:
        sections.append(Section("Notes on the fit", [Items(notes)]))
    if not record.verdict.table.empty:
        blocks = Text(record.verdict.text), tables.differences(record.verdict)
        sections.append(Section("Did resampling help?", blocks))
    return sections
