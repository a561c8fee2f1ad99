"""The sections that a study's report and a validation's have in common."""

from evenfold.cohort.sample import Sample
from evenfold.report import figures, tables
from evenfold.report.document import Block, Items, Section
from evenfold.study.assess.performance import Performance


def patients(sample: Sample) -> list[Section]:
    """Return the findings, and the table that describes the cohort."""
    findings = [notice.text for notice in sample.notices] or ["Nothing unusual was found."]
    return [Section("Findings", [Items(findings)]), Section("Cohort", [tables.cohort(sample)])]


def results(performance: Performance, caption: str) -> list[Section]:
    """Return the sections on discrimination, calibration, decisions and subgroups."""
    curves = figures.roc, figures.precision_recall, figures.calibration, figures.decision_curve
    estimates = tables.estimates(performance, caption)
    sections = [
        Section("Performance", [estimates, *(curve(performance) for curve in curves)]),
        Section("Decisions", _decisions(performance)),
    ]
    if not performance.subgroups.empty:
        sections.append(Section("Subgroups", tables.subgroups(performance)))
    return sections


def _decisions(performance: Performance) -> list[Block]:
    mean = f", averaged over {performance.repeats} repeats" if performance.repeats > 1 else ""
    caption = f"Confusion matrix: true classes down, predicted classes across{mean}."
    blocks: list[Block] = [
        figures.risk_distribution(performance),
        tables.confusion("confusion", performance.confusion, performance.names, caption),
    ]
    if len(performance.names) > 2:
        blocks.append(tables.classes(performance))
    return blocks
