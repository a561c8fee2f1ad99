"""The Methods, and the TRIPOD+AI items that a report supports."""

import pandas as pd

from evenfold.report.document import Section, Table, Text
from evenfold.study.record import Record

# Items of Collins et al., BMJ 2024;385:e078378, and where a report gives what they ask for.
_TRIPOD = (
    ("7", "Data preparation", "Findings; Methods"),
    ("9a", "Predictors considered", "Findings; Cohort"),
    ("10", "Sample size", "Findings"),
    ("11", "Missing data", "Cohort; Methods"),
    ("12a to 12c", "Use of the data, handling of predictors, model building", "Methods"),
    ("12e", "Measures of performance", "Performance; Methods"),
    ("13", "Class imbalance and recalibration", "Methods"),
    ("15", "Model output and thresholds", "The answer; Methods"),
    ("20b, 21", "Participants and events", "Cohort"),
    ("22", "Model specification", "The file model.evenfold"),
    ("23a", "Performance with intervals", "Performance; Decisions"),
)
_FAIRNESS = ("14, 23a", "Fairness: performance in subgroups", "Subgroups")


def methods(record: Record) -> Section:
    """Return the last section of a study's report."""
    items = _TRIPOD if record.performance.subgroups.empty else (*_TRIPOD, _FAIRNESS)
    cells = pd.DataFrame(items, columns=["Item", "Topic", "Where"])
    caption = (
        "The TRIPOD+AI items that this report supports. The source of the data, eligibility, the "
        "definition and timing of the outcome and predictors, ethics and funding are yours to add."
    )
    checklist = Table("tripod", cells, cells, caption, (0, 1, 2))
    return Section("Methods", [*map(Text, record.methods), checklist])
