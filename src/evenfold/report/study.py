"""A study's report."""

from evenfold._core.words import in_sentence, joined
from evenfold.report import figures
from evenfold.report.document import Block, Document, Section, Text
from evenfold.report.sections import answer, candidates, methods, performance
from evenfold.study.candidates.recipe import NO_SAMPLER
from evenfold.study.record import Record

_NOT_FOR_CLINICAL_USE = (
    "This is internal validation, on the patients from whom the model was built. It does not make "
    "the model fit for clinical use. That needs validation on another cohort, and evidence that "
    "acting on it helps."
)
# Findings that change what the answer means, and so are part of it; and others that bear on it.
_DECISIVE = ("dominant_predictor", "kept_leak", "censoring_ignored")
_SERIOUS = ("small_sample", "missing_code", "small_class")
# Not the calibration slope: risks are recalibrated in each fold, so it is near 1 in any case.
_HEADLINES = ("auroc", "sensitivity", "specificity", "precision", "npv")


def study_report(record: Record) -> Document:
    """Write the report, with the answer first and the methods last."""
    caption = "Estimates from held-out predictions"
    if record.selection.eligible > 1:
        caption += ", corrected for the model's having been chosen among several"
    caption += (
        ". Calibration here is partly a result of the method itself; only another cohort tests it."
    )
    sections = [
        Section("The answer", _answer(record)),
        *performance.patients(record.sample),
        *candidates.comparisons(record),
        *performance.results(record.performance, caption),
        Section("Feature importance", [figures.importance(record.importance)]),
        methods.methods(record),
    ]
    subtitle = answer.subtitle(record.sample, record.performance)
    return Document(f"Predicting {record.sample.target}", subtitle, sections)


def _answer(record: Record) -> list[Block]:
    blocks: list[Block] = [
        Text(" ".join(answer.in_words(record.performance)), "lead"),
        *answer.cards(record.performance, *_HEADLINES),
        *(Text(n.text, "caution") for n in record.sample.notices if n.code in _DECISIVE),
        Text(_model(record)),
    ]
    if not record.verdict.table.empty:
        blocks.append(Text(record.verdict.text))
    caution = _NOT_FOR_CLINICAL_USE
    if any(notice.code in _SERIOUS for notice in record.sample.notices):
        caution += " The findings below bear on these figures."
    return [*blocks, Text(caution, "caution")]


def _model(record: Record) -> str:
    selection = record.selection
    sentences = [f"The model is {in_sentence(selection.description)}"]
    if len(selection.scores) > 1:
        sampler = "no resampling" if selection.sampler == NO_SAMPLER.name else selection.sampler
        sentences.append(
            f"It uses {sampler}, and was chosen from {len(selection.scores)} candidates."
        )
    if len(selection.predictors) < len(record.sample.predictors):
        sentences.append(
            f"It needs {len(selection.predictors):,} of the predictors: "
            f"{joined(selection.predictors)}."
        )
    return " ".join(sentences)
