"""What a reviewer may ask for: the candidates, resampling, complete cases and a checklist."""

from dataclasses import replace

import pandas as pd

from evenfold.report import tripod
from evenfold.report.document import Block, Items, Section, Table, Text
from evenfold.report.sections import benchmark, comparisons, imputer
from evenfold.study.record import Record


def appendices(record: Record, body: list[Section]) -> list[Section]:
    """Return a section for each comparison that was made, and the checklist of a report's body."""
    scores, sections = record.selection.scores, []
    titles = scores["candidate"].map(benchmark.titles(record))
    noted = titles[scores["notes"] != ""].groupby([scores["notes"], scores["status"]], sort=False)
    notes = [
        f"{'; '.join(names)}{' failed' if status == 'failed' else ''}: {note}"
        for (note, status), names in noted
    ]
    blocks: list[Block]
    if len(scores) > 1:
        blocks = [
            *benchmark.overlaid(record),
            benchmark.scores(record),
            Items(notes),
            *benchmark.settings(record),
            *benchmark.class_counts(record),
            *benchmark.selected(record),
        ]
        sections.append(Section("Candidates", blocks, id="candidates"))
    elif notes:
        sections.append(Section("Notes on the fit", [Items(notes)], id="notes"))
    if not record.verdict.table.empty:
        blocks = [Text(benchmark.verdict(record)), benchmark.differences(record)]
        sections.append(Section("Did resampling help?", blocks, id="resampling"))
    if complete := record.comparisons.get("complete_cases"):
        blocks = comparisons.told(
            "complete cases", complete, record.sample.captions, record.subsample
        )
        sections.append(Section("Complete cases", blocks, id="complete_cases"))
    sections += imputer.the_imputer(record)
    sections.append(Section("TRIPOD+AI", [_checklist(body)], id="tripod"))
    return [replace(section, folded=True) for section in sections]


def _checklist(body: list[Section]) -> Table:
    titles = {section.id: section.title for section in body}
    lines = [
        (item, topic, where)
        for item, topic in tripod.ITEMS.items()
        if (where := "; ".join(titles[id] for id in tripod.SECTIONS.get(item, ()) if id in titles))
    ]
    cells = pd.DataFrame(lines, columns=["Item", "Topic", "Where"])
    caption = (
        "The TRIPOD+AI items that this report supports. The source of the data, eligibility, the "
        "definition and timing of the outcome and predictors, ethics and funding are yours to add."
    )
    return Table("tripod", cells, cells, caption, (0, 1, 2))
