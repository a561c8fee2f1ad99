"""The report of a saved model on another cohort."""

from evenfold.report import tables
from evenfold.report.document import Document, Section, Text
from evenfold.report.sections import answer, performance
from evenfold.study.external import Validation

_CAUTION = (
    "These figures are external validation only if none of these patients was used to build the "
    "model. They do not by themselves make it fit for clinical use."
)
_HEADLINES = ("auroc", "sensitivity", "specificity", "observed_expected", "calibration_slope")


def validation_report(record: Validation) -> Document:
    """Write the report."""
    found = record.performance
    lead = " ".join([*answer.in_words(found), answer.expected_and_observed(found)])
    cards = answer.cards(found, *_HEADLINES)
    sections = [
        Section("The answer", [Text(lead, "lead"), *cards, Text(_CAUTION, "caution")]),
        *performance.patients(record.sample),
        Section("Shifts in the predictors", [tables.shifts(record.shifts)]),
        *performance.results(found, "Estimates on this cohort."),
        Section("Methods", [Text(record.methods)]),
    ]
    subtitle = answer.subtitle(record.sample, found)
    return Document(f"Validating a model of {record.sample.target}", subtitle, sections)
